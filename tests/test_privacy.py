import os
import subprocess
import sys


def test_onnx_runtime_loads_with_its_telemetry_off():
    script = """
import os, sys

def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))

os.environ.pop("ORT_DISABLE_TELEMETRY", None)
sys.addaudithook(watch)
import cellseg_desktop.segmentation.runtime
"""
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True, env=os.environ)
    assert output.stdout.split()[0] == "1"
