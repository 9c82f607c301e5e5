"""A project outside the checkout can use reflir in every way that docs/guides/installing.md offers.

Downloads come from git repositories that the tests make: git is told to read them in place of the real addresses, and
to refuse every protocol but file.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from compiling import GCC, need, run
from shared_data import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("packaging")]

PRINTED = "client.Point(x=3, y=4)\n"
VERSION = ".".join(re.findall(r"#define REFLIR_VERSION_\w+ (\d+)", (ROOT / "include/reflir/version.hpp").read_text()))
# CMake then finds no header on the system, as on a machine that has none of the dependencies.
BARE_SYSTEM = {"CMAKE_FIND_ROOT_PATH": "/nonexistent", "CMAKE_FIND_ROOT_PATH_MODE_INCLUDE": "ONLY"}
# Each library's address, its tag, the folder of its repository that is on the include path, and what that holds.
UPSTREAM = {
    "pfr": ("https://github.com/boostorg/pfr.git", "boost-1.84.0", "include", ["boost/pfr.hpp", "boost/pfr"]),
    "protozero": ("https://github.com/mapbox/protozero.git", "v1.7.1", "include", ["protozero"]),
    "eigen": ("https://gitlab.com/libeigen/eigen.git", "3.4.0", ".", ["Eigen"]),
    "doctest": ("https://github.com/doctest/doctest.git", "v2.4.11", ".", ["doctest"]),
}


class Project:
    """A CMake project and its build folder. Only the `repositories` can be downloaded."""

    def __init__(self, source, binary, repositories=None):
        self.source, self.binary = source, binary
        self.environment = {**os.environ, "GIT_ALLOW_PROTOCOL": "file", "CCACHE_BASEDIR": str(binary.parent)}
        for i, (name, folder) in enumerate((repositories or {}).items()):
            self.environment["GIT_CONFIG_COUNT"] = str(i + 1)
            self.environment[f"GIT_CONFIG_KEY_{i}"] = f"url.{folder.as_uri()}.insteadOf"
            self.environment[f"GIT_CONFIG_VALUE_{i}"] = UPSTREAM[name][0]

    def _configuring(self, variables):
        variables = {"CMAKE_CXX_COMPILER": need(GCC), "CMAKE_EXPORT_COMPILE_COMMANDS": "ON", **variables}
        if shutil.which("ccache"):
            variables["CMAKE_CXX_COMPILER_LAUNCHER"] = "ccache"
        definitions = [f"-D{name}={value}" for name, value in variables.items()]
        return [need("cmake"), "-S", self.source, "-B", self.binary, "-GNinja", "-Werror=dev", *definitions]

    def configure(self, **variables):
        return run(*self._configuring(variables), env=self.environment)

    def refusal(self, **variables):
        """All that a failed configuration printed, without CMake's line breaks."""
        result = subprocess.run(self._configuring(variables), capture_output=True, text=True, env=self.environment)
        assert result.returncode != 0
        return " ".join((result.stdout + result.stderr).split())

    def build(self, *targets):
        run("cmake", "--build", self.binary, "--parallel", 1, "--target", *targets or ["all"], env=self.environment)

    def install(self, prefix):
        run("cmake", "--install", self.binary, "--prefix", prefix)
        return prefix

    def flags(self, source):
        entries = json.loads((self.binary / "compile_commands.json").read_text())
        (command,) = [entry["command"] for entry in entries if Path(entry["file"]).name == source]
        words = shlex.split(command)
        return words[1 : words.index("-o")]

    def cache(self):
        return (self.binary / "CMakeCache.txt").read_text()

    def downloads(self):
        return {folder.name.removesuffix("-src") for folder in self.binary.glob("_deps/reflir_*-src")}


def commit_all(folder, tag):
    git = [need("git"), "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    run(*git, "init", "--quiet", "--initial-branch=main")
    run(*git, "add", "--all")
    run(*git, "commit", "--quiet", "--no-gpg-sign", "--message=Everything")
    run(*git, "update-ref", f"refs/tags/{tag}", "HEAD")
    return folder


def copy(source, target):
    target.parent.mkdir(parents=True, exist_ok=True)
    (shutil.copytree if source.is_dir() else shutil.copy)(source, target)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """A git repository of what a client needs from the working tree."""
    folder = tmp_path_factory.mktemp("a release")
    for name in ["CMakeLists.txt", "LICENSE", "cmake", "debuggers", "include"]:
        copy(ROOT / name, folder / name)
    return commit_all(folder, f"v{VERSION}")


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    """A git repository for each dependency, laid out as the real one is, with this system's headers."""
    project = Project(ROOT, tmp_path_factory.mktemp("system") / "build")
    project.configure()
    repositories = {}
    for name, (_, tag, subdirectory, parts) in UPSTREAM.items():
        found = Path(re.search(rf"REFLIR_{name.upper()}_INCLUDE_DIR:PATH=(.*)", project.cache())[1])
        folder = tmp_path_factory.mktemp(name)
        for part in parts:
            copy(found / part, folder / subdirectory / part)
        (folder / "CMakeLists.txt").write_text('message(FATAL_ERROR "Only the headers should be used")')
        repositories[name] = commit_all(folder, tag)
    return repositories


@pytest.fixture(scope="module")
def installed(release, tmp_path_factory):
    """A prefix that was moved after the installation, and whose sources and build folder are gone."""
    folder = tmp_path_factory.mktemp("install")
    project = Project(shutil.copytree(release, folder / "source"), folder / "build")
    project.configure(BUILD_TESTING="OFF")
    assert not re.search("doctest|protozero|eigen", project.cache(), re.IGNORECASE)
    moved = project.install(folder / "prefix").rename(tmp_path_factory.mktemp("moved") / "a prefix")
    shutil.rmtree(folder)
    return moved


@pytest.fixture
def client(tmp_path):
    source = shutil.copytree(ROOT / "tests/package", tmp_path / "client")
    return lambda repositories=None: Project(source, tmp_path / "build", repositories)


@pytest.fixture(params=["find_package", "add_subdirectory", "FetchContent"])
def route(request, release, installed):
    """The variables that make the client take one route."""
    where = {
        "find_package": {"CMAKE_PREFIX_PATH": installed},
        "add_subdirectory": {"LOCATION": release},
        "FetchContent": {"LOCATION": release.as_uri()},
    }
    return {"ROUTE": request.param, **where[request.param]}


def test_the_core_needs_only_pfr_and_imposes_no_flags(client, route, upstream):
    project, pfr = client(), upstream["pfr"] / "include"
    project.configure(**route, **BARE_SYSTEM, REFLIR_PFR_INCLUDE_DIR=pfr)
    project.build()
    assert run(project.binary / "client") == PRINTED
    flags = [flag.removeprefix("-I") for flag in project.flags("client.cpp") if flag != "-isystem"]
    headers, *rest = [flag for flag in flags if flag != "-std=gnu++20"]
    assert (Path(headers) / "reflir/reflir.hpp").is_file() and rest == [str(pfr)]
    assert project.downloads() == set()
    assert not re.search("doctest|BUILD_TESTING|REFLIR_CCACHE", project.cache())
    assert route["ROUTE"] == "find_package" or not re.search("REFLIR_(PROTOZERO|EIGEN)", project.cache())

    project.install(project.binary / "prefix")
    assert not (project.binary / "prefix").exists(), "reflir added itself to the client's installation"


def test_the_components_find_their_libraries_on_the_system(client, route):
    project = client()
    project.configure(**route, COMPONENTS="formats;eval", LINKED="formats;eval")
    project.build("formats", "eval")
    assert project.downloads() == set()


def test_the_compiled_mode_has_the_tensor_irs_units_only_if_a_component_is_linked(client, route):
    def units():
        entries = json.loads((project.binary / "compile_commands.json").read_text())
        return {
            Path(entry["file"]).stem.removeprefix("reflir_") for entry in entries if "reflir_units" in entry["file"]
        }

    project = client()
    project.configure(**route, CMAKE_CXX_FLAGS="-DTHE_CLIENTS_FLAG")
    assert {"-DREFLIR_COMPILED", "-DREFLIR_INLINE_TENSOR_IR"} < set(project.flags("compiled.cpp"))
    assert "-DTHE_CLIENTS_FLAG" in project.flags("reflir_text.cpp")
    assert units() & {"onnx", "eval"} == set()
    project.configure(COMPONENTS="formats", LINKED="formats")
    assert "-DREFLIR_INLINE_TENSOR_IR" not in project.flags("compiled.cpp")
    assert units() & {"onnx", "eval"} == {"onnx"}


def test_one_target_builds_the_engines(client, installed):
    project = client()
    project.configure(ROUTE="find_package", CMAKE_PREFIX_PATH=installed)
    project.build("compiled")
    assert run(project.binary / "compiled") == PRINTED
    assert [path.name for path in project.binary.glob("*.a")] == ["libreflir_engines.a"]


def test_a_bare_include_path(installed, tmp_path):
    source = shutil.copy(ROOT / "tests/package/client.cpp", tmp_path)
    run(need(GCC), "-std=c++20", "-I", installed / "include", source, "-o", tmp_path / "client", cwd=tmp_path)
    assert run(tmp_path / "client") == PRINTED


def test_an_installation_holds_every_header_and_no_absolute_path(installed):
    assert files_in(installed / "include") == files_in(ROOT / "include")
    package = "".join(path.read_text() for path in (installed / "share/cmake/reflir").iterdir())
    assert "reflir::eval" in package and "/usr/include" not in package and str(installed.parents[1]) not in package


def test_find_package_checks_the_version(client, installed):
    project, (major, minor, _) = client(), VERSION.split(".")
    found = {"ROUTE": "find_package", "CMAKE_PREFIX_PATH": installed}
    assert f"version: {VERSION}" in project.refusal(**found, VERSION=f"{major}.{int(minor) + 1}")
    assert f"reflir {VERSION}: formats TRUE, eval TRUE" in project.configure(**found, VERSION=f"{major}.{minor}")


def test_a_later_version_still_answers_a_request_for_the_first(client, release, tmp_path):
    source = shutil.copytree(release, tmp_path / "later")
    header = source / "include/reflir/version.hpp"
    header.write_text(re.sub(r"(#define REFLIR_VERSION_\w+) \d+", r"\1 7", header.read_text()))
    library = Project(source, tmp_path / "library")
    library.configure(BUILD_TESTING="OFF")
    prefix = library.install(tmp_path / "prefix")
    assert "reflir 7.7.7:" in client().configure(ROUTE="find_package", CMAKE_PREFIX_PATH=prefix, VERSION="0.1")


def test_the_vcpkg_port_has_this_version():
    assert json.loads((ROOT / "packaging/vcpkg/reflir/vcpkg.json").read_text())["version"] == VERSION


def test_one_line_precompiles_the_header(client, installed):
    project = client()
    project.configure(ROUTE="find_package", CMAKE_PREFIX_PATH=installed)
    project.build("precompiled")
    assert run(project.binary / "precompiled") == PRINTED
    assert "-Winvalid-pch" in project.flags("precompiled.cpp") and list(project.binary.rglob("*.gch"))
    assert ".note.reflir" in run(need("readelf"), "--sections", "--wide", project.binary / "precompiled")


def test_find_package_names_what_is_missing(client, installed, upstream):
    project = client()
    found = {"ROUTE": "find_package", "CMAKE_PREFIX_PATH": installed, **BARE_SYSTEM}
    assert "needs Boost.PFR, which was not found" in project.refusal(**found)
    assert "which does not hold boost/pfr/core.hpp" in project.refusal(**found, REFLIR_PFR_INCLUDE_DIR=installed)
    found["REFLIR_PFR_INCLUDE_DIR"] = upstream["pfr"] / "include"
    assert "reflir::eval needs Eigen, which was not found" in project.refusal(**found, COMPONENTS="eval")
    assert "no component 'evil'" in project.refusal(**found, COMPONENTS="evil")
    assert "formats FALSE, eval FALSE" in project.configure(**found, COMPONENTS="")


def test_a_client_downloads_only_what_it_links(client, release, upstream):
    project = client(upstream)
    project.configure(ROUTE="add_subdirectory", LOCATION=release, **BARE_SYSTEM)
    assert project.downloads() == {"reflir_pfr"}
    project.configure(LINKED="formats")
    assert project.downloads() == {"reflir_pfr", "reflir_protozero"}
    project.configure(LINKED="formats;eval")
    project.build("formats", "eval")
    # The compiler could also have found these on the system.
    for source, header in [("formats.cpp", "protozero/pbf_reader.hpp"), ("eval.cpp", "Eigen/Core")]:
        assert any("_deps" in flag and (Path(flag) / header).is_file() for flag in project.flags(source))


def test_a_client_that_has_eigen_shares_it(client, release, tmp_path):
    own = tmp_path / "own.cmake"
    own.write_text(
        "add_library(Eigen3::Eigen INTERFACE IMPORTED)\ntarget_compile_definitions(Eigen3::Eigen INTERFACE OWN_EIGEN)"
    )
    project = client()
    project.configure(ROUTE="add_subdirectory", LOCATION=release, LINKED="eval", CMAKE_PROJECT_client_INCLUDE=own)
    assert "-DOWN_EIGEN" in project.flags("eval.cpp") and "REFLIR_EIGEN" not in project.cache()


def test_a_client_can_install_and_export_a_library_that_links_reflir(client, release):
    project = client()
    with (project.source / "CMakeLists.txt").open("a") as file:
        file.write(
            "add_library(mine INTERFACE)\ntarget_link_libraries(mine INTERFACE reflir::reflir)\n"
            "install(TARGETS mine EXPORT mine)\ninstall(EXPORT mine DESTINATION share/mine)\n"
        )
    project.configure(ROUTE="add_subdirectory", LOCATION=release, REFLIR_INSTALL="ON")
    prefix = project.install(project.binary / "prefix")
    assert "reflir::reflir" in (prefix / "share/mine/mine.cmake").read_text()
    assert (prefix / "share/cmake/reflir/reflirConfig.cmake").is_file()


def test_our_own_tests_download_all_four(upstream, tmp_path):
    project = Project(ROOT, tmp_path / "build", upstream)
    project.configure(**BARE_SYSTEM)
    assert project.downloads() == {f"reflir_{name}" for name in UPSTREAM}


def test_a_downloaded_pfr_is_installed_too(client, release, upstream, tmp_path):
    library = Project(release, tmp_path / "library", upstream)
    library.configure(BUILD_TESTING="OFF", **BARE_SYSTEM)
    prefix = library.install(tmp_path / "prefix").rename(tmp_path / "moved")
    shutil.rmtree(library.binary)
    bundled = prefix / "include/reflir/third_party"
    assert files_in(bundled) == files_in(upstream["pfr"] / "include")

    project = client()
    project.configure(ROUTE="find_package", CMAKE_PREFIX_PATH=prefix, **BARE_SYSTEM)
    assert str(bundled) in project.flags("client.cpp")


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({}, "To avoid that:"),
        ({"CMAKE_DISABLE_FIND_PACKAGE_Git": "ON"}, "there is no git to download it with."),
        ({"FETCHCONTENT_FULLY_DISCONNECTED": "ON"}, "was not downloaded."),
    ],
    ids=["unreachable", "no git", "forbidden"],
)
def test_a_download_that_cannot_happen_gives_the_remedy(client, release, variables, words):
    refusal = client().refusal(ROUTE="add_subdirectory", LOCATION=release, **BARE_SYSTEM, **variables)
    assert f"{words} Install it (on Debian 12, libboost1.81-dev), or set REFLIR_PFR_INCLUDE_DIR" in refusal


class TestTheInstalledWheel:
    """The package that this interpreter imports. scripts/matrix runs these on each way of installing it."""

    @staticmethod
    def config(option, folder):
        return Path(run(Path(sys.executable).with_name("reflir"), "config", option, cwd=folder).removesuffix("\n"))

    def test_it_holds_the_headers_and_nothing_stray(self, tmp_path):
        include = self.config("--include-dir", tmp_path)
        assert files_in(include / "reflir") == files_in(ROOT / "include/reflir")
        assert (include / "boost/pfr/core.hpp").is_file()
        assert {"py.typed", "_core.pyi"} < files_in(include.parent)
        assert not [name for name in files_in(include.parent) if name.endswith((".cpp", ".a", ".o"))]
        assert run(sys.executable, "-m", "reflir", "--version", cwd=tmp_path) == f"reflir {VERSION}\n"

    def test_a_plugin_builds_against_it_alone(self, client, tmp_path):
        project = client()
        project.configure(ROUTE="find_package", reflir_DIR=self.config("--cmake-dir", tmp_path), **BARE_SYSTEM)
        project.build("plugin")
        folders = {flag for flag in project.flags("plugin.cpp") if not flag.startswith("-")}
        assert folders == {str(self.config("--include-dir", tmp_path))}
        script = "import reflir; reflir.load_plugin('./libplugin.so'); print(reflir.make_node('client.Circle'))"
        assert run(sys.executable, "-c", script, cwd=project.binary) == "client.Circle(radius=1)\n"

    @pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86-64 has an AVX2 library")
    def test_portable_code_cannot_bind_to_avx2_code(self, tmp_path):
        library = self.config("--include-dir", tmp_path).with_name("libreflir_avx2.so")
        (symbol,) = run(need("nm"), "--dynamic", "--defined-only", library).splitlines()
        assert "MultiplyWithAvx2" in symbol
