#include "core/target/target.h"

#include <gtest/gtest.h>

#include "tests/support/expectations.h"

namespace paddock {
namespace {

using test::fails_with;

testing::AssertionResult refuses(const std::string& text,
                                 std::initializer_list<std::string_view> phrases) {
  return fails_with(ErrorKind::BadInput, phrases, [&] { parse_target(text); });
}

std::string with_regions(const std::string& regions) {
  return R"({"extends": "cortex-m55", "regions": [)" + regions + "]}";
}

TEST(Target, HasTheRegionsOfTheArmRunner) {
  const std::vector<Region> regions = select_target("", "").regions;
  ASSERT_EQ(regions.size(), 3U);
  EXPECT_EQ(regions[region_index(regions, "slow2")].mem_id, 2U);
  EXPECT_EQ(regions[region_index(regions, "fast")].mem_id, 3U);
  EXPECT_FALSE(regions[0].capacity_bytes);
  EXPECT_EQ(regions[2].capacity_bytes, 0U);
}

TEST(Target, AnyTosaSpecificationIsOne) {
  const Target target = find_target("TOSA-1.1+FP+bf16");
  EXPECT_EQ(target.kind, &kTosaTargets);
  EXPECT_EQ(target.tosa_spec, "TOSA-1.1+FP+bf16");
}

TEST(Target, ABoardIsACoreWithLimits) {
  const Target board = parse_target(R"({"extends": "nucleo-h743zi"})");
  EXPECT_EQ(board.core, "cortex-m7");
  EXPECT_EQ(board.clock_hz, 480'000'000U);
  EXPECT_EQ(board.regions[2].capacity_bytes, 128U << 10);
  EXPECT_EQ(board.flash_capacity_bytes, 2U << 20);
  EXPECT_EQ(parse_target(R"({"extends": "pico-2", "flash_capacity": "1KiB"})").flash_capacity_bytes,
            1024U);
  EXPECT_FALSE(find_target("cortex-m7").flash_capacity_bytes);
}

TEST(Target, UnknownNamesGetSuggestions) {
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"Did you mean cortex-m55?", "TOSA-1.0+INT"},
                         [] { find_target("Cortex_M55"); }));
  std::vector<Region> regions = standard_regions();
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"[option region=sram=", "slow, slow2, fast"},
                         [&] { set_capacity(regions, "sram", 1); }));
}

TEST(TargetFile, ChangesAndAddsRegions) {
  const std::string text =
      "\xEF\xBB\xBF"
      R"({"name": "board", "extends": "cortex-m55", // A remark.
    "regions": [{"name": "fast", "capacity": "64KiB"},
                {"name": "psram", "mem_id": 4, "capacity": 4096, "alignment": 32},
                {"name": "tcm2", "capacity": "1K", "fast": true}]})";
  const Target target = select_target("board", text);
  EXPECT_EQ(target.core, "cortex-m55");
  ASSERT_EQ(target.regions.size(), 5U);
  EXPECT_EQ(target.regions[2].capacity_bytes, 65'536U);
  EXPECT_TRUE(target.regions[2].fast);
  EXPECT_EQ(target.regions[3].alignment, 32U);
  EXPECT_FALSE(target.regions[3].fast);
  EXPECT_EQ(target.regions[4].mem_id, 5U);
  EXPECT_EQ(select_target("", text).name, "board");
  EXPECT_EQ(select_target("Board", text).name, "board");
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"describes board", "Leave out [option target]"},
                         [&] { select_target("cortex-m55", text); }));
}

TEST(Target, NamesAreFoundInAnyCase) {
  EXPECT_EQ(find_target("Cortex-M55").name, "cortex-m55");
  EXPECT_EQ(find_target("NUCLEO-H743ZI").name, "nucleo-h743zi");
  EXPECT_EQ(find_target("tosa-1.0+int+fp+INT16").tosa_spec, "TOSA-1.0+INT+FP+int16");
  EXPECT_EQ(parse_target(R"({"extends": "Ethos-U55-128"})").core, "ethos-u55-128");
  EXPECT_EQ(builtin_spelling("My-Board"), "My-Board");
}

TEST(Target, ARegionOfABoardMayShrinkButNotGrow) {
  std::vector<Region> regions = find_target("nrf52840-dk").regions;
  set_capacity(regions, "slow", 1024);
  set_capacity(regions, "slow", 256 << 10);
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"has 262144 bytes", "[option target-file]"},
                         [&] { set_capacity(regions, "slow", (256 << 10) + 1); }));
  EXPECT_TRUE(fails_with(ErrorKind::BadInput, {"has 0 bytes of the region fast"},
                         [&] { set_capacity(regions, "fast", 16); }));
}

TEST(TargetFile, MoreThanABoardHasNeedsAnotherName) {
  for (const char* more :
       {R"("regions": [{"name": "slow", "capacity": "1MiB"}])", R"("regions": [{"name": "psram"}])",
        R"("flash_capacity": "8MiB")", R"("clock_hz": 3e8)"}) {
    const auto file = [&](std::string_view name) {
      return fmt::format(R"({{"extends": "pico-2", {} {}}})", name, more);
    };
    EXPECT_TRUE(refuses(file(""), {"the board has", "\"name\" of its own"}));
    EXPECT_TRUE(refuses(file(R"("name": "Pico-2",)"), {"the board has"}));
    EXPECT_FALSE(parse_target(file(R"("name": "mine",)")).regions[0].chip_bytes);
  }
  EXPECT_TRUE(refuses(R"({"extends": "cortex-m55", "name": "cortex-m4"})", {"another kind"}));
}

TEST(TargetFile, TakesNumbersAndNamesAsPeopleWriteThem) {
  for (const char* clock : {"4e8", "400000000.0", "4.0E+8", R"("400 MHz")", R"("400000000")"}) {
    EXPECT_EQ(
        parse_target(fmt::format(R"({{"extends": "cortex-m7", "clock_hz": {}}})", clock)).clock_hz,
        400'000'000U);
  }
  const Target target =
      parse_target(R"json({"name": "Carte détecteur (rév. 2)", "extends": "cortex-m7",
    "flash_capacity": 1e6, "flash_wait_states": 3.0, "regions": [{"name": "mémoire", "mem_id": 4.0,
    "capacity": 65536.0, "alignment": 32.0, "wait_states": 2.0}]})json");
  EXPECT_EQ(target.name, "Carte détecteur (rév. 2)");
  EXPECT_EQ(target.flash_capacity_bytes, 1'000'000U);
  EXPECT_EQ(target.machine.memories[timing::kFlash].wait_states, 3);
  const Region& region = target.regions.at(region_index(target.regions, "mémoire"));
  EXPECT_EQ(region.capacity_bytes, 65'536U);
  EXPECT_EQ(region.alignment, 32U);
  EXPECT_EQ(target.machine.memories.at(region.mem_id).wait_states, 2);
  EXPECT_TRUE(refuses(R"({"extends": "cortex-m7", "clock_hz": 0.5})", {"clock_hz", "whole"}));
}

TEST(TargetFile, RefusesAKeyThatItsKindOfTargetIgnores) {
  EXPECT_TRUE(refuses(R"({"extends": "portable", "clock_hz": 1e8})", {"no effect"}));
  EXPECT_TRUE(
      refuses(R"({"extends": "ethos-u55-128", "flash_wait_states": 4})", {"[option vela-config]"}));
  EXPECT_TRUE(refuses(R"({"extends": "vgf", "regions": [{"name": "slow", "wait_states": 4}]})",
                      {"no effect"}));
}

TEST(Target, ABareCoreHasATypicalBoardsMemory) {
  const Target core = find_target("cortex-m85");
  const Target board = find_target("ek-ra8d1");
  EXPECT_EQ(core.machine.data_cache, board.machine.data_cache);
  EXPECT_EQ(core.machine.memories[timing::kFlash], board.machine.memories[timing::kFlash]);
  EXPECT_EQ(core.machine.memories[2], board.machine.memories[1]);
  EXPECT_EQ(core.cycle_error, board.cycle_error);
  EXPECT_FALSE(find_target("cortex-m3").cycle_error);
}

TEST(TargetFile, KeepsTheErrorOnlyWithTheTiming) {
  const auto error_with = [](std::string_view keys) {
    return parse_target(fmt::format(R"({{"extends": "ek-ra8d1", "name": "mine", {}}})", keys))
        .cycle_error;
  };
  EXPECT_TRUE(error_with(R"("regions": [{"name": "slow", "capacity": 4096}])"));
  EXPECT_FALSE(error_with(R"("regions": [{"name": "sdram"}])"));
  EXPECT_FALSE(error_with(R"("data_cache": {"size": 0})"));
  EXPECT_FALSE(error_with(R"("pipeline": {"misprediction": 9})"));
}

TEST(TargetFile, ChoosesABuildOfTheRuntime) {
  const auto variant_of = [](std::string_view text) { return parse_target(text).runtime_variant; };
  EXPECT_EQ(variant_of(R"({"extends": "cortex-m7", "float_abi": "hard"})"), "");
  EXPECT_EQ(variant_of(R"({"extends": "pico", "has_fpu": false})"), "");
  EXPECT_EQ(variant_of(R"({"extends": "nrf5340-dk", "float_abi": "soft"})"), "dsp-soft");
  EXPECT_EQ(variant_of(R"({"extends": "alif-e8", "has_fpu": false})"), "helium-integer");
  EXPECT_TRUE(refuses(R"({"extends": "cortex-m55", "float_abi": "soft"})",
                      {"no runtime for the cortex-m55", R"("softfp" without an FPU)"}));
  EXPECT_TRUE(refuses(R"({"extends": "cortex-m3", "has_fpu": true})", {"no runtime"}));
  EXPECT_TRUE(refuses(R"({"extends": "ethos-u55-128", "has_fpu": true})", {"no effect"}));
}

TEST(TargetFile, RefusesTimingThatCannotBe) {
  const auto with = [](std::string_view keys) {
    return fmt::format(R"({{"extends": "cortex-m55", {}}})", keys);
  };
  EXPECT_TRUE(refuses(with(R"("data_cache": {"size": "3KiB"})"), {"power of two", "data_cache"}));
  EXPECT_TRUE(refuses(with(R"("data_cache": {"ways": 0})"), {"'ways' is 0, not from 1"}));
  EXPECT_TRUE(refuses(with(R"("flash_width": 12)"), {"'flash_width' is 12, not a power of two"}));
  EXPECT_TRUE(refuses(with(R"("flash_wait_states": -1)"), {"not from 0 to 1000"}));
  EXPECT_TRUE(
      refuses(with(R"("pipeline": {"instructions": [{"kinds": "lod"}]})"), {"Did you mean load?"}));
  EXPECT_TRUE(refuses(with(R"("has_unified_cache": true, "data_cache": {})"), {"no effect"}));
  EXPECT_TRUE(refuses(with(R"("vela_config": [])"), {"no Ethos-U"}));
}

TEST(TargetFile, NamesWhatIsWrong) {
  EXPECT_TRUE(refuses("{\n\"extends\" 1}", {"not JSON", "line 2", "the target file"}));
  EXPECT_TRUE(refuses("[]", {"expected an object"}));
  EXPECT_TRUE(refuses(std::string(100'000, '['), {"nests"}));
  EXPECT_TRUE(refuses("{}", {"'extends' is missing"}));
  EXPECT_TRUE(refuses(R"({"extends": "cortex-m55", "extends": "x"})", {"occurs twice"}));
  EXPECT_TRUE(refuses(R"({"extends": "cortex-m55", "name": "../x"})", {"cannot be a name"}));
  EXPECT_TRUE(refuses(with_regions(R"({"name": "a", "capacty": 1})"),
                      {"unknown key 'capacty'", "Did you mean capacity?", "regions[0]"}));
  EXPECT_TRUE(refuses(with_regions(R"({"name": "a", "capacity": -1})"), {"capacity", "-1"}));
  EXPECT_TRUE(refuses(with_regions(R"({"name": "a", "alignment": 24})"), {"power of two"}));
  EXPECT_TRUE(refuses(with_regions(R"({"name": "a", "fast": 1})"), {"true or false"}));
  EXPECT_TRUE(refuses(with_regions(R"({"name": "fast", "mem_id": 2})"), {"has mem_id 3"}));
  EXPECT_TRUE(refuses(with_regions(R"({"name": "a"}, {"name": "a"})"), {"twice", "regions[1]"}));
  EXPECT_TRUE(refuses(with_regions(R"({"name": "a"}, {"name": "b"}, {"name": "c"}, {"name": "d"},
                                      {"name": "e"}, {"name": "f"})"),
                      {"at most 8"}));
}

}  // namespace
}  // namespace paddock
