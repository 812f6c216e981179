import shutil
import subprocess

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildWithBazel(build_ext):
    def build_extension(self, ext):
        links = f"{self.build_temp}/bazel-"
        self.mkpath(self.build_temp)
        subprocess.run(["bazel", "build", "//:_turn.so", f"--symlink_prefix={links}"], check=True)
        shutil.copyfile(f"{links}bin/_turn.so", self.get_ext_fullpath(ext.name))
        subprocess.run(["bazel", "clean", "--expunge"], check=True)
        super().build_extension(ext)  # As many projects do. It finds the file up to date.


setup(
    name="dial",
    version="3.0",
    packages=["dial"],
    ext_modules=[Extension("dial._turn", [], py_limited_api=True)],
    cmdclass={"build_ext": BuildWithBazel},
    options={"bdist_wheel": {"py_limited_api": "cp312"}},
)
