// How a step in its sandbox reads blobs: it asks for each over a socket, and gets the open file.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "server/store/blobs.h"

namespace paddock::server {

using BlobsByName = std::map<std::string, v1::Blob>;

// The step's side. What it stores goes to the folder.
std::unique_ptr<BlobStore> borrowing_blob_store(int socket, const std::filesystem::path& folder);

// The other side: lends those that are `allowed` until the socket closes, and returns which it
// lent.
std::vector<v1::Blob> lend_blobs(int socket, const Blobs& blobs, const BlobsByName& allowed);

}  // namespace paddock::server
