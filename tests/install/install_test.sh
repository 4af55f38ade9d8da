#!/usr/bin/env bash
# Installs a build, moves the prefix, and uses it as another project would.
# Usage: CC=cc install_test.sh SOURCE_DIR BUILD_DIR VERSION
set -euo pipefail
source_dir=$1 build_dir=$2 version=$3
# shellcheck source=tests/install/expect.sh
source "$source_dir/tests/install/expect.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset LD_LIBRARY_PATH DESTDIR "${!RANKFOLD_@}"

# An install as root leaves a manifest that nobody else can overwrite.
rm -f "$build_dir/install_manifest.txt"
cmake --install "$build_dir" --prefix "$work/installed"
prefix=$work/moved
mv installed "$prefix"
library=$prefix/lib/librankfold.so
PATH=$prefix/bin:$PATH
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig

expect "the command's version" "rankfold $version" "$(rankfold --version)"
expect "the command's library" "*=> $prefix/*" "$(ldd "$prefix/bin/rankfold" | grep librankfold)"
expect "pkg-config's version" "$version" "$(pkg-config --modversion rankfold)"
expect "the SONAME" '*librankfold.so.[0-9]*' "$(readelf --dynamic "$library" | grep SONAME)"

declared=$(grep -oP '^RF_API [^(]*\b\Krf_\w+' "$prefix/include/rankfold/rankfold.h" | sort)
# Type A is the name of a symbol version.
exported=$(nm --dynamic --defined-only "$library" | awk '$2 != "A" { sub(/@.*/, "", $3); print $3 }')
expect "the list of exported symbols" "$declared" "$(sort <<<"$exported")"

expect "what the library needs of UCX" "" "$(ldd "$library" | grep libuc || true)"
if [[ -e $build_dir/lib/librankfold_ucx.so ]]; then
  over_ucx=(env RANKFOLD_TRANSPORT=ucx rankfold bench all_reduce -n 2 --sizes 8 --iters 1)
  expect "UCX's version" "ucx *[0-9].[0-9]*" "$(rankfold info | grep '^ucx')"
  "${over_ucx[@]}"
  rm "$prefix/lib/librankfold_ucx.so"
  expect "the report of a missing module" "*there is no $prefix/*librankfold_ucx.so*" \
    "$("${over_ucx[@]}" 2>&1 || true)"
fi
expect "the lack of UCX" "ucx *not available*" "$(rankfold info | grep '^ucx')"

for family in openmpi mpich; do
  name=librankfold_mpi_$family.so
  [[ -e $build_dir/lib/$name ]] || continue
  front_end=$prefix/lib/$name
  dynamic=$(readelf --dynamic "$front_end")
  expect "the SONAME of $name" "*$name.[0-9]*" "$(grep SONAME <<<"$dynamic")"
  expect "the run path of $name" "" "$(grep -F "$build_dir" <<<"$dynamic" || true)"
  expect "the library of $name" "*=> $prefix/*" "$(ldd "$front_end" | grep 'librankfold\.')"
  exported=$(nm --dynamic --defined-only --just-symbols "$front_end")
  expect "what $name exports" "*MPI_Allreduce*" "$exported"
  expect "what else $name exports" "" "$(grep -vE '^(MPI|mpi|ompi)_' <<<"$exported" || true)"
  expect "the list of front ends" "*mpi_$family*" "$(rankfold info | grep '^front_ends')"
done

warnings=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
read -r -a flags <<<"$(pkg-config --cflags --libs rankfold)"
"$CC" -std=c99 "${warnings[@]}" "$source_dir/examples/integrate_pi.c" "${flags[@]}" \
  -Wl,-rpath,"$(pkg-config --variable=libdir rankfold)" -o integrate_pi
expect "the C example" "3 ranks: pi = 3.1415926536" "$(rankfold run -n 3 -- ./integrate_pi)"
expect "the C example alone" "1 ranks: pi = 3.1415926536" "$(./integrate_pi)"

nccl=$prefix/lib/librankfold_nccl.so
stand_in=$prefix/lib/rankfold/nccl
expect "NCCL's SONAME" '*librankfold_nccl.so.[0-9]*' "$(readelf --dynamic "$nccl" | grep SONAME)"
expect "NCCL's library" "*=> $prefix/*" "$(ldd "$nccl" | grep librankfold)"
exported=$(nm --dynamic --defined-only --just-symbols "$nccl")
names=$(grep '^nccl' <<<"$exported")
expect "NCCL's symbols" "$(sed 'p; s/^/p/' <<<"$names" | sort)" "$(sort <<<"$exported")"
declared=$(grep -oP '^RF_NCCL_API\([^,]*, \K\w+' "$prefix/include/rankfold/nccl/nccl.h")
expect "what NCCL's header declares in vain" "" "$(grep -Fxv "$names" <<<"$declared" || true)"

# A program that was linked against another libnccl.so.2, in which every function fails.
mkdir other
awk '{ print "const char* " $1 "(void) { return \"not rankfold\"; }" }' <<<"$names" |
  "$CC" -x c - -shared -fPIC -Wl,-soname,libnccl.so.2 -o other/libnccl.so.2
"$CC" -std=c99 "${warnings[@]}" -I"$prefix/include/rankfold/nccl" \
  "$source_dir/tests/nccl/forked_ranks.c" other/libnccl.so.2 -o forked_ranks
recovery="*rank 1 exited or got killed*3 ranks are left"
expect "the other NCCL" "*: not rankfold" "$(LD_LIBRARY_PATH=other ./forked_ranks 2>&1 || true)"
expect "NCCL from its folder" "$recovery" "$(LD_LIBRARY_PATH=$stand_in:other ./forked_ranks)"
expect "NCCL, preloaded" "$recovery" \
  "$(LD_LIBRARY_PATH=other LD_PRELOAD=$stand_in/libnccl.so.2 ./forked_ranks)"

# Ranks that wait for one that will never join must be told so.
# shellcheck disable=SC2016 # Each rank expands the variable.
absent=$(rankfold run -n 2 -- sh -c '[ $RANKFOLD_RANK = 1 ] || ./integrate_pi' 2>&1 || true)
expect "the report of an absent rank" "RF_ERROR_PEER_LOST: *rank 1*" "$absent"

# Warnings in the headers of an imported target would otherwise be hidden.
cmake -S "$source_dir/examples" -B examples -G Ninja -DCMAKE_PREFIX_PATH="$prefix" \
  -DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON -DCMAKE_CXX_FLAGS="${warnings[*]}"
cmake --build examples --target elastic_training halo_exchange
for ranks in 1 7; do
  expect "the halo exchange" "cell 120 is hottest, at 49.333996" \
    "$(rankfold run -n $ranks -- examples/halo_exchange)"
done
fit="y = 3.0000 x + 1.0000"
expect "the C++ example" "4 ranks: $fit" "$(rankfold run -n 4 -- examples/elastic_training)"
for victim in 0 2; do
  status=0
  output=$(rankfold run -n 4 --keep-going -- examples/elastic_training $victim) || status=$?
  expect "the recovery" "recovered from: *rank $victim*3 ranks: $fit" "$output"
  expect "the status after a rank was killed" 137 $status
done
