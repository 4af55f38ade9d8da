#include "hlo/actions.hpp"

#include <filesystem>
#include <list>

#include "bootstrap/launch_environment.hpp"
#include "data/limits.hpp"
#include "data/npy.hpp"
#include "draft.hpp"
#include "hlo/input_file.hpp"
#include "print.hpp"
#include "report.hpp"
#include "run/launcher.hpp"

namespace rf::tools {
namespace {

std::string program_text(const InputFile& file) {
  hlo::check_text_size(file.name(), file.bytes().size());
  return std::string(file.bytes());
}

hlo::Choices choices_of(const HloRequest& request) {
  return {{request.replicas, request.partitions}, request.function};
}

std::string result_path(const HloRequest& request, size_t index) {
  return std::filesystem::path(request.output_folder) / fmt::format("result{}.npy", index);
}

// Before any work is spent.
void check_can_write(const HloRequest& request, size_t results) {
  std::error_code error;
  std::filesystem::create_directories(request.output_folder, error);
  if (error)
    throw_invalid("cannot make the folder \"{}\": {}", request.output_folder, error.message());
  for (size_t index = 0; index < results; ++index) {
    const Draft trial(result_path(request, index), "result");
  }
}

// Older results stay until all new ones are written.
void write_results(const HloRequest& request, const hlo::Tensors& results) {
  std::list<Draft> drafts;
  std::string summary;
  for (const hlo::Tensor& result : results) {
    const std::string path = result_path(request, drafts.size());
    Draft& draft = drafts.emplace_back(path, "result");
    draft.append(hlo::npy_header(result.type));
    draft.append({result.as<char>(), static_cast<size_t>(result.type.bytes())});
    summary += fmt::format("{}: {}\n", path, describe(result.type));
  }
  for (Draft& draft : drafts) draft.publish();
  print(summary);
}

std::vector<std::string> rank_command(const HloRequest& request, const hlo::Program& program,
                                      const InputFile& file, const std::list<InputFile>& inputs) {
  const hlo::Grid grid = program.lowering().grid;
  std::vector<std::string> words = {std::filesystem::read_symlink("/proc/self/exe"),
                                    "hlo",
                                    "run",
                                    "--original-name=" + file.name(),
                                    "--output-dir=" + request.output_folder,
                                    fmt::format("--replicas={}", grid.replicas),
                                    fmt::format("--partitions={}", grid.partitions)};
  if (!request.function.empty()) words.push_back("--function=" + request.function);
  for (const InputFile& input : inputs) words.push_back("--input=" + input.path_for_children());
  words.insert(words.end(), {"--", file.path_for_children()});
  return words;
}

struct Tally {
  void run_file(const std::string& path, bool is_verbose);
  void fail(const std::string& what, const std::exception& error) {
    print(fmt::format("FAIL {}\n{}\n", what, error.what()));
    ++failed;
  }

  int passed = 0;
  int failed = 0;
  int64_t checks = 0;
};

void Tally::run_file(const std::string& path, bool is_verbose) {
  const InputFile file(path, hlo::kMostTextBytes);
  const auto source = std::make_shared<const hlo::Source>(file.name(), program_text(file));
  const std::vector<hlo::Section> sections = split_sections(source);
  if (sections.empty()) throw_invalid("{} holds no test case", file.name());
  for (const hlo::Section& section : sections) {
    const size_t line = source->locate(hlo::Scanner(section, section.begin).at()).line;
    const std::string place = fmt::format("{}:{}", file.name(), line);
    try {
      const int64_t held = run_test_case(section);
      if (is_verbose || held == 0) print(fmt::format("PASS {} ({} checks)\n", place, held));
      checks += held;
      ++passed;
    } catch (const std::exception& error) {
      fail(place, error);
    }
  }
}

}  // namespace

int lower_hlo(const HloRequest& request) {
  const InputFile file(request.file, hlo::kMostTextBytes);
  print(report_lowering(file.name(), program_text(file), choices_of(request),
                        request.json ? hlo::Format::kJson : hlo::Format::kText));
  return 0;
}

int run_hlo(const HloRequest& request) {
  const InputFile file(request.file, hlo::kMostTextBytes);
  const bool is_own_rank = !request.original_name.empty();
  auto program = std::make_unique<const hlo::Program>(
      hlo::only_section(is_own_rank ? request.original_name : file.name(), program_text(file)),
      choices_of(request));
  program->check_input_count(request.inputs.size());
  std::list<InputFile> files;
  hlo::Tensors inputs;
  for (const hlo::Type& argument : program->arguments()) {
    const InputFile& input =
        files.emplace_back(request.inputs[inputs.size()], hlo::kMostTensorBytes, hlo::kNpyMagic);
    const hlo::NpyArray array(input.bytes(), input.name());
    program->check_input(inputs.size(), input.name(), array.type_name(argument.element),
                         array.shape());
    inputs.push_back(array.to_tensor(argument.element));
  }

  // A launcher of one process, as in a batch script, is no job to join.
  const std::optional<bootstrap::Launch> job = bootstrap::find_launch();
  const bool joins = job && job->place.size > 1;
  const bool is_first = !joins || job->place.rank == 0;
  if (is_first && !is_own_rank) {
    for (const std::string& note : program->notes()) {
      std::fprintf(stderr, "rankfold: note: %s\n", note.c_str());
    }
    check_can_write(request, program->results().size());
  }
  if (!joins && program->ranks() > 1) {
    const LaunchOptions options = {.ranks = program->ranks(),
                                   .command = rank_command(request, *program, file, files)};
    program.reset();
    inputs.clear();
    hlo::release_spare_memory();
    return launch(options);
  }

  rf_comm* made = nullptr;
  if (joins) hlo::check(rf_comm_create_from_env(nullptr, &made));
  const hlo::OwnedComm world(made, rf_comm_destroy);
  if (joins && !is_first && program->ranks() == 1) return 0;
  hlo::Runner runner(*program, made);
  const hlo::Tensors results = runner.run(std::move(inputs));
  runner.finish();
  if (is_first) write_results(request, results);
  return 0;
}

int test_hlo(const std::vector<std::string>& files, bool is_verbose) {
  Tally tally;
  for (const std::string& path : files) {
    try {
      tally.run_file(path, is_verbose);
    } catch (const std::exception& error) {
      tally.fail(path, error);
    }
  }
  print(fmt::format("{} passed, {} failed ({} checks held)\n", tally.passed, tally.failed,
                    tally.checks));
  return tally.failed == 0 ? 0 : 1;
}

}  // namespace rf::tools
