"""The Conan recipe. `conan create .` makes the package."""

import re
from pathlib import Path

from conan import ConanFile
from conan.tools.build import check_min_cppstd
from conan.tools.files import copy


class Reflir(ConanFile):
    name = "reflir"
    description = "A header-only library for writing compiler IRs"
    license = "Apache-2.0"
    package_type = "header-library"
    settings = "os", "arch", "compiler", "build_type"
    options = {"formats": [True, False], "eval": [True, False]}  # noqa: RUF012
    default_options = {"formats": False, "eval": False}  # noqa: RUF012
    exports_sources = "include/*", "cmake/Compiled.cmake", "cmake/Linked.cmake", "debuggers/*.py", "LICENSE"
    no_copy_source = True

    def set_version(self) -> None:
        header = Path(self.recipe_folder, "include/reflir/version.hpp").read_text()
        self.version = ".".join(re.findall(r"#define REFLIR_VERSION_\w+ (\d+)", header))

    def requirements(self) -> None:
        self.requires("pfr/2.2.0")
        if self.options.formats:
            self.requires("protozero/1.7.1")
        if self.options.eval:
            self.requires("eigen/3.4.0")

    def validate(self) -> None:
        check_min_cppstd(self, 20)

    def package_id(self) -> None:
        self.info.clear()

    def package(self) -> None:
        copy(self, "include/*", self.source_folder, self.package_folder)
        copy(self, "cmake/*", self.source_folder, self.package_folder)
        copy(self, "debuggers/*.py", self.source_folder, Path(self.package_folder, "share/reflir"))
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))

    def package_info(self) -> None:
        self.cpp_info.set_property("cmake_config_version_compat", "AnyNewerVersion")
        self.cpp_info.set_property("cmake_target_name", "reflir::all")
        self.cpp_info.set_property("cmake_build_modules", ["cmake/Compiled.cmake"])
        needs = {"reflir": ["pfr::pfr"]}
        if self.options.formats:
            needs["formats"] = ["reflir", "protozero::protozero"]
        if self.options.eval:
            needs["eval"] = ["reflir", "eigen::eigen"]
        for name, requires in needs.items():
            component = self.cpp_info.components[name]
            component.set_property("cmake_target_name", f"reflir::{name}")
            component.requires = requires
            component.bindirs = component.libdirs = []
        if self.settings.os in ("Linux", "FreeBSD"):
            self.cpp_info.components["reflir"].system_libs = ["dl", "pthread"]
