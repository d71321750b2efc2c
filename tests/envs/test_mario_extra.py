"""Mario without the extra that brings the emulator."""

import subprocess
import sys

WITHOUT_THE_EMULATOR = """
import sys
sys.modules["nes_py"] = sys.modules["gym_super_mario_bros"] = None
import gymnasium
import neatgym_envs.mario
try:
    gymnasium.make("neatgym/Mario-v0")
except gymnasium.error.DependencyNotInstalled as error:
    print(error)
"""


def test_the_package_imports_and_making_the_env_says_what_to_install():
    result = subprocess.run([sys.executable, "-c", WITHOUT_THE_EMULATOR], capture_output=True, text=True)
    assert result.stderr == ""
    assert 'pip install ".[mario]"' in result.stdout
