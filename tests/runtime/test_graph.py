import json
import platform
import shutil
import subprocess
import sys

import pytest

import wenmai

PROGRAM = """
import json, wenmai
model = wenmai.load("encoder-tiny", threads=1).with_options(threshold=0.05)
print(json.dumps([(e.start, e.new, e.score) for e in model.predict(["他门以经在教室里讨论问提。"])[0].edits]))
"""


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user"
)
def test_a_cpu_without_vnni_gives_the_same_edits():
    native, haswell = (
        json.loads(
            subprocess.run([*emulator, sys.executable, "-c", PROGRAM], capture_output=True, check=True).stdout
        )
        for emulator in ([], ["qemu-x86_64", "-cpu", "Haswell"])
    )
    assert len(native) >= 3
    assert haswell == [[start, new, pytest.approx(score, abs=0.03)] for start, new, score in native]


@pytest.mark.parametrize(
    ("option", "message"), [({"device": "tpu"}, "It offers: cpu"), ({"threads": 0}, "at least 1")]
)
def test_impossible_options_are_refused(option, message):
    with pytest.raises(wenmai.InputError, match=message):
        wenmai.load("encoder-tiny", **option)
