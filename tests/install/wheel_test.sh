#!/usr/bin/env bash
# Uses a wheel in a clean environment, and checks that every other way to install gives the same one.
# Run it through `make test-wheel`.
# Usage: wheel_test.sh PYTHON WHEEL BUILD_DIR
set -euo pipefail
source_dir=$(realpath "$(dirname "$0")/../..")
python=$(realpath --no-symlinks "$1") wheel=$(realpath "$2") build_dir=$(realpath "$3")
# shellcheck source=tests/install/expect.sh
source "$source_dir/tests/install/expect.sh"

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset LD_LIBRARY_PATH PYTHONPATH "${!RANKFOLD_@}"

echo "The wheel, in a clean environment"
"$source_dir/scripts/uv" venv --no-project --python "$python" clean
"$source_dir/scripts/uv" pip install --python clean/bin/python "$wheel"
package=$(echo "$work"/clean/lib/*/site-packages/rankfold)
PATH=$work/clean/bin:$PATH

version=$(python -c 'from importlib.metadata import version; print(version("rankfold"))')
expect "the module's version" "$version" "$(python -c 'import rankfold; print(rankfold.__version__)')"
expect "the command's version" "rankfold $version" "$(rankfold --version)"
expect "the version from python -m" "rankfold $version" "$(python -m rankfold --version)"
expect "a failed job's status" 7 "$(rankfold run -n 1 sh -c 'exit 7' 2>/dev/null || echo $?)"
expect "the status after a SIGPIPE, which Python ignores" 141 \
  "$(rankfold run -n 1 sh -c 'kill -PIPE $$' 2>/dev/null || echo $?)"

preamble='import numpy, rankfold; total = lambda comm: int(comm.all_reduce(numpy.ones(1))[0])'
expect "a launched job" $'2\n2' "$(rankfold run -n 2 python -c "$preamble
print(total(rankfold.init()))")"
expect "a spawned job" "3 3 3" "$(python -c "$preamble
print(*rankfold.spawn(total, 3))")"

ls "$package"/{py.typed,_native.pyi} "$package"-*.dist-info/licenses/{LICENSE,NOTICE} >/dev/null
runtime='^(linux-vdso|lib(c|m|dl|rt|pthread|stdc\+\+|gcc_s)\.so|/.*/ld-linux)'
for binary in "$package"/{_native.*.so,bin/rankfold,lib/*}; do
  # The module for UCX is loaded only on demand.
  [[ $binary != *librankfold_ucx.so ]] || continue
  foreign=$(ldd "$binary" | tr -d '\t' | grep -Ev "$runtime" | grep -Fv "=> $package/" || true)
  expect "what $binary takes from the system" "" "$foreign"
  paths=$(readelf --dynamic "$binary" | grep -E 'R(UN)?PATH.*(\[|:)/' || true)
  expect "the absolute run paths of $binary" "" "$paths"
done

# expect_same_wheel NAME SOURCE. The package's files and settings come from SOURCE. To save compiling
# it again, the C++ comes from the checkout, so the caller compares that.
expect_same_wheel() {
  "$python" -m pip wheel --quiet --no-deps --no-build-isolation --no-cache-dir --wheel-dir "$1" \
    -Ccmake.source-dir="$source_dir" -Cbuild-dir="$build_dir" "$2"
  python -m zipfile --extract "$1"/*.whl "$1/files"
  diff --recursive --brief reference "$1/files"
}
expect_all_sources_in() {
  for part in CMakeLists.txt cmake frontends include python src tools; do
    diff --recursive --brief --exclude=__pycache__ "$source_dir/$part" "$1/$part"
  done
}
python -m zipfile --extract "$wheel" reference

echo "From an sdist"
"$python" -m build --sdist --no-isolation --outdir . "$source_dir" >sdist.log 2>&1 ||
  expect "the making of an sdist" "" "$(<sdist.log)"
sdist=$work/rankfold-$version.tar.gz
tar --extract --file "$sdist"
expect_all_sources_in "rankfold-$version"
expect_same_wheel from_sdist "$sdist"

echo "From git, with what is not yet committed"
git init --quiet repository
git=(git --git-dir="$work/repository/.git" -c user.name=test -c user.email=test@example.com)
"${git[@]}" --work-tree="$source_dir" add --all
"${git[@]}" -c commit.gpgsign=false commit --quiet --no-verify --message=Snapshot
git clone --quiet repository clone
expect_all_sources_in clone
expect_same_wheel from_git "git+file://$work/repository"

echo "An isolated build that lacks system packages"
complaint=$(PKG_CONFIG_LIBDIR=$work "$python" -m pip wheel --no-deps --no-cache-dir "$sdist" \
  -Ccmake.define.CMAKE_DISABLE_FIND_PACKAGE_{fmt,CLI11}=ON 2>&1 || true)
expect "the complaint" "*apt-get install libsodium-dev libfmt-dev libcli11-dev*" "$complaint"
echo "All is well"
