"""Stands in for a dependency's Conan package, with this system's headers."""

from conan import ConanFile
from conan.tools.files import copy

HEADERS = {"pfr": ("", "boost/pfr*"), "protozero": ("", "protozero/*"), "eigen": ("eigen3", "Eigen/*")}


class StandIn(ConanFile):
    package_type = "header-library"

    def package(self):
        folder, pattern = HEADERS[self.name]
        copy(self, pattern, f"/usr/include/{folder}", f"{self.package_folder}/include")
