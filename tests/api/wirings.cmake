# The suite runs in full over shared memory. This is the part that also runs over the other wirings
# of support/wiring.hpp. `make conformance` runs all of it over all of them.

set(wirings tcp ipv6 blocks round_robin)
if(TARGET rankfold_ucx)
  list(APPEND wirings ucx ucx_blocks)
endif()
list(JOIN wirings " " wiring_words)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/wirings.txt CONTENT "${wiring_words}\n")

# run_wired(threads|processes OVER wirings... TESTS patterns...) skips a wiring that is not built.
function(run_wired launcher)
  cmake_parse_arguments(PARSE_ARGV 1 run "" "" "OVER;TESTS")
  foreach(wiring IN LISTS run_OVER)
    if(NOT wiring IN_LIST wirings)
      continue()
    endif()
    foreach(pattern IN LISTS run_TESTS)
      set(name ${wiring}/${launcher}/${pattern})
      add_test(NAME ${name} COMMAND api_${launcher}_test --gtest_filter=${pattern}*)
      set_tests_properties(${name} PROPERTIES
                           ENVIRONMENT RANKFOLD_TEST_WIRING=${wiring}
                           LABELS "${launcher};wired;${wiring}"
                           FAIL_REGULAR_EXPRESSION "Running 0 tests"
                           SKIP_REGULAR_EXPRESSION "Skipped"
                           TIMEOUT 120)
    endforeach()
  endforeach()
endfunction()

run_wired(threads OVER tcp blocks TESTS
          Abort.MayStillBeUnderWay
          Mismatch.MessageGroups
          Network.RankThatDestroys
          Network.Splits
          Requests.OtherThreadsMayTest
          SendRecv.MessageOutlivesItsSender
          Shrink.AfterAMismatch)

# Sanitizers find what they find in one pure and one mixed wiring.
set(broad ${wirings})
if(RANKFOLD_SANITIZE)
  set(broad ipv6 blocks)
endif()
run_wired(processes OVER ${broad} TESTS
          Abort.WakesTheAbortingRanksOwn
          Creation.RanksMayArrive
          Departure.ByFinalize
          Fork.ChildDoesNotHide
          Fork.ChildThatExits
          Group.OneThreadDrives
          LostRank.ExitIsReported
          LostRank.KillDuringCreation
          LostRank.KillEnds
          Manners
          Mismatch.MessageNames
          Mismatch.RanksThatEachOnlySend
          Network.LongRuns
          Network.MismatchDeep
          Network.RankInfo
          Network.ShrinkKeeps
          NetworkProcesses.RankThatExits
          Observe.Statistics
          Recovery.SurvivorsOfAKill
          Refusal.OnOneRank
          Resources.DescriptorsAreLocal
          Resources.JobOnOneMachine
          Resources.RequestsLeaveNothing
          SendRecv.FinalizeReports
          SendRecv.MessagesOfEverySize
          SendRecv.Probe
          Shrink.HalfOfTheLiveRanks
          Shrink.LeavesOutEveryRank
          Split.OrdersByKey
          SplitProcesses.LostProcess
          SplitProcesses.RankThatCannotJoinIsNamedOn
          Stress.RequestsAndGroups
          Timeout.NamesTheAbsentRanks)

if(RANKFOLD_SANITIZE)
  return()
endif()
run_wired(threads OVER ${wirings} TESTS SameBits)
run_wired(processes OVER tcp TESTS Sharded.Bad Sharded.RanksThat ShardedResults.Small)
run_wired(processes OVER round_robin TESTS ShardedProcesses ShardedResults)
run_wired(processes OVER tcp TESTS Resources.NothingLeaks StoppedRank.AtAnyMoment)
run_wired(processes OVER blocks TESTS SplitProcesses.HundredsAcrossHosts)
run_wired(processes OVER round_robin TESTS LostRank.KillDuringALargeCall Stress.MixedCallsUnder)
