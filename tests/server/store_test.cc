#include <fstream>
#include <thread>

#include <fcntl.h>

#include "core/support/file.h"
#include "server/store/files.h"
#include "tests/server/storage.h"
#include "tests/support/expectations.h"
#include "transport/sha256.h"

namespace paddock::server {
namespace {

namespace fs = std::filesystem;

struct StoreTest : testing::Test {
  ScratchFolder scratch;
  StorageSettings place = fresh_storage(scratch.path);
  std::optional<Storage> storage{place};

  Database& database() const { return storage->database(); }
  const Blobs& blobs() const { return storage->blobs(); }
  std::int64_t counter() const {
    return database().read([](Sql& sql) {
      return sql.query("SELECT MAX(value) FROM counters WHERE name = 'test'")[0][0].integer();
    });
  }
};

TEST_F(StoreTest, KeepsValuesAsTheyAreWhenOpenedAgain) {
  const std::string text = "'); DROP TABLE jobs; -- $1 \xc3\xa8";
  const std::string bytes("\0\\x\xff", 4);
  database().write([&](Sql& sql) {
    sql.execute("INSERT INTO results VALUES ($3, $1, $2, '')",
                {Value::of_bytes(bytes), INT64_MIN, text});
    sql.execute("INSERT INTO results VALUES ('', $1, 0, '')", {Result()});
  });
  storage.emplace(place);
  const std::vector<Row> rows =
      database().read([](Sql& sql) { return sql.query("SELECT * FROM results ORDER BY key"); });
  ASSERT_EQ(rows.size(), 2);
  EXPECT_EQ(rows[0][1].type(), Value::Type::Bytes);
  EXPECT_EQ(rows[1][0].text(), text);
  EXPECT_EQ(rows[1][1].text(), bytes);
  EXPECT_EQ(rows[1][2].integer(), INT64_MIN);
  EXPECT_EQ(refusal_of([&] { const Value value(bytes); }), Refusal::Reason::Invalid);
}

TEST_F(StoreTest, AWriteThatThrowsLeavesNothingAndTellsNobody) {
  const auto write = [&](Sql& sql) {
    sql.execute("INSERT INTO counters VALUES ('test', 1)");
    sql.after_commit([] { FAIL(); });
    sql.execute("not a statement");
  };
  EXPECT_THROW(database().write(write), Error);
  EXPECT_EQ(counter(), 0);
}

TEST_F(StoreTest, LockedRowsLoseNoUpdateEvenInOppositeOrders) {
  database().write(
      [](Sql& sql) { sql.execute("INSERT INTO counters VALUES ('test', 0), ('x', 0)"); });
  const auto add = [&](const char* first, const char* second, int times) {
    for (int n = 0; n < times; ++n) {
      database().write([&](Sql& sql) {
        for (const char* name : {first, second}) {
          const Row row =
              *sql.first("SELECT value FROM counters WHERE name = $1 FOR UPDATE", {name});
          sql.execute("UPDATE counters SET value = $2 WHERE name = $1",
                      {name, row[0].integer() + 1});
        }
      });
    }
  };
  {
    const std::array threads = {std::jthread(add, "test", "x", 20),
                                std::jthread(add, "test", "x", 20),
                                std::jthread(add, "x", "test", 1)};
  }
  EXPECT_EQ(counter(), 41);
}

TEST_F(StoreTest, ACommitWakesSubscribersInEveryDaemon) {
  const auto other = place.is_shared() ? open_postgres(place.postgres_url) : nullptr;
  Signals::Subscription news((other ? *other : database()).signals(), "news");
  for (int round = 0; round < 3; ++round) {
    database().write([](Sql& sql) { sql.notify("news"); });
    EXPECT_TRUE(news.wait_until(std::chrono::steady_clock::now() + std::chrono::minutes(1)));
  }
}

TEST_F(StoreTest, LeavesANewerDatabaseUntouched) {
  database().write([&](Sql& sql) {
    sql.execute(place.is_shared() ? "INSERT INTO migrations VALUES (999)"
                                  : "PRAGMA user_version = 999");
  });
  storage.reset();
  const auto contents = [&] {
    return place.is_shared() ? Bytes() : read_file(scratch.path / "paddock.db");
  };
  const Bytes before = contents();
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"version 999", "newer"},
                               [&] { storage.emplace(place); }));
  EXPECT_EQ(contents(), before);
}

TEST_F(StoreTest, AFolderHasOneOwner) {
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"another paddockd"},
                               [&] { const Storage second(place); }));
  EXPECT_EQ(fs::status(scratch.path).permissions(), fs::perms::owner_all);
}

TEST(Storage, ATemporaryFolderIsRemoved) {
  fs::path path;
  {
    const Storage storage({});
    storage.blobs().put("weights");
    path = storage.blobs().folder().parent_path();
    EXPECT_TRUE(fs::exists(path));
  }
  EXPECT_FALSE(fs::exists(path));
}

TEST(Storage, RefusesMalformedUrlsWithoutQuotingThem) {
  EXPECT_EQ(parse_bucket("s3://b/p/", "", "eu-west-1").url(),
            "https://s3.eu-west-1.amazonaws.com/b/p/");
  EXPECT_EQ(parse_bucket("s3://b", "http://[::1]:9/", "r").url(), "http://[::1]:9/b/");
  for (const char* url : {"", "b", "s3://", "s3:///p", "s3://b/a b", "s3://b/../c", "s3://b?x"}) {
    EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"s3://BUCKET"}, [&] {
      parse_bucket(url, "", "r");
    })) << url;
  }
  EXPECT_TRUE(test::fails_with(ErrorKind::BadInput, {"not a PostgreSQL URL"},
                               [] { open_postgres("mysql://me:secret@localhost/x"); }));
}

TEST_F(StoreTest, BlobsAreNamedByTheirContents) {
  Blobs::Writer writer(blobs());
  writer.append("a");
  writer.append("bc");
  v1::Blob blob = writer.commit();
  // The first example of FIPS 180-2.
  EXPECT_EQ(blob.sha256(), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(text_of(blobs().read(blob)), "abc");
  EXPECT_EQ(text_of(blobs().read(blobs().put(""))), "");
  const std::string large(std::size_t{3} << 20, 'x');
  EXPECT_TRUE(text_of(blobs().read(blobs().put(large))) == large);
  EXPECT_TRUE(blobs().contains(blob));
  blob.set_size_bytes(4);
  EXPECT_FALSE(blobs().contains(blob));
  blobs().remove(blob.sha256());
  EXPECT_EQ(refusal_of([&] { blobs().open(blob.sha256()); }), Refusal::Reason::NotFound);
}

TEST_F(StoreTest, AnUnfinishedOrWrongBlobLeavesNothing) {
  const fs::path drafts = blobs().folder() / "drafts";
  Blobs::Writer(blobs()).append("half");
  const auto commit_as_whole = [&] {
    Blobs::Writer writer(blobs());
    writer.append("half");
    writer.commit(sha256("whole"));
  };
  EXPECT_EQ(refusal_of(commit_as_whole), Refusal::Reason::Damaged);
  EXPECT_TRUE(fs::is_empty(drafts));
  for (const char* contents : {"half", "whole"}) {
    EXPECT_EQ(refusal_of([&] { blobs().open(sha256(contents)); }), Refusal::Reason::NotFound);
  }

  std::ofstream(drafts / "of-a-killed-writer") << "half";
  storage.emplace(place);
  EXPECT_TRUE(fs::is_empty(drafts));
}

TEST(Files, AFullDiskIsARefusal) {
  EXPECT_EQ(refusal_of([] { append_to_file(open_file("/dev/full", O_WRONLY), "/dev/full", "x"); }),
            Refusal::Reason::OverLimit);
}

TEST(Refusal, ACallerLearnsNoPathOfTheDaemon) {
  try {
    open_file("/no/such/secret", O_RDONLY);
    FAIL();
  } catch (const Refusal& refusal) {
    EXPECT_EQ(public_message(refusal), "cannot open a file: No such file or directory");
    EXPECT_TRUE(std::string_view(refusal.what()).contains("/no/such/secret"));
  }
  EXPECT_FALSE(public_message(internal_error("secret")).contains("secret"));
}

TEST(Blobs, AWriterThatMayBeKilledLeavesTraces) {
  const ScratchFolder scratch;
  Blobs blobs(scratch.path, Durability::Disposable);
  const fs::path own = blobs.new_draft_path();
  std::string announced;
  blobs.track_writes(own, [&](const v1::Blob& blob) {
    EXPECT_FALSE(blobs.contains(blob));
    EXPECT_FALSE(fs::is_empty(own));
    announced = blob.sha256();
  });
  blobs.put("abc");
  EXPECT_EQ(announced, sha256("abc"));
}

TEST(Blobs, DamageIsNoticedAndAnotherUploadMendsIt) {
  const ScratchFolder scratch;
  const Blobs blobs(scratch.path, Durability::Disposable);
  const v1::Blob blob = blobs.put("abc");
  v1::Blob part = blob;
  part.set_size_bytes(2);
  EXPECT_THROW(blobs.read(part), Error);
  EXPECT_TRUE(blobs.contains(blob));

  std::ofstream(scratch.path / blob.sha256()) << "abd";
  EXPECT_TRUE(test::fails_with(ErrorKind::Internal, {"damaged"}, [&] { blobs.read(blob); }));
  EXPECT_FALSE(blobs.contains(blob));
  blobs.put("abc");
  EXPECT_EQ(text_of(blobs.read(blob)), "abc");
}

TEST(Blobs, ANameIsNeverAPath) {
  const ScratchFolder scratch;
  const Blobs blobs(scratch.path, Durability::Disposable);
  for (const std::string name : {"", "drafts", "../paddock.db"}) {
    EXPECT_EQ(refusal_of([&] { blobs.open(name); }), Refusal::Reason::Invalid) << name;
  }
}

}  // namespace
}  // namespace paddock::server
