"""How `pio test` builds and runs these tests. PlatformIO looks for this file and class by name."""

from pathlib import Path

import click
from platformio.compat import load_python_module
from platformio.test import result
from platformio.test.runners import base

from sayso.link.emulator import run_until_exit
from sayso.targets.boards import get_board
from sayso.toolchain.firmware import Firmware

HERE = Path(__file__).parent


class CustomTestRunner(base.TestRunnerBase):
    def configure_build_env(self, env):
        directory = Path(env.subst("$BUILD_DIR")) / "cases"
        cases = load_python_module("cases", str(HERE / "cases.py"))
        cases.write_cases(get_board(env["PIOENV"]), directory)
        env.Append(CPPPATH=[str(directory)])
        env.BuildSources("$BUILD_DIR/models", str(directory), "+<*.c>")

    def stage_testing(self):
        if self.options.without_testing:
            return
        name = self.test_suite.env_name
        elf = Path(self.project_config.get("platformio", "build_dir"), name, "tests.elf")
        lines = (
            run_until_exit(Firmware(get_board(name), elf, 0, 0), timeout=120).decode().splitlines()
        )
        if not lines:
            raise RuntimeError("no test ran")
        for line in lines:
            test, outcome, *message = line.split(" ", 2)
            status = result.TestStatus.PASSED if outcome == "PASS" else result.TestStatus.FAILED
            case = result.TestCase(test, status, message="".join(message) or None, stdout=line)
            self.test_suite.add_case(case)
            click.echo(case.humanize())
