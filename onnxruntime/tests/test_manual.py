"""The manual's C, its way of tuning, and its list of operators."""

import os
import re
import subprocess
from pathlib import Path

import onnxruntime
import pytest
from graphs import model, normal

import clgemm.onnxruntime

TOP = Path(__file__).parents[2]
MANUAL = (TOP / "docs/onnxruntime.md").read_text()
PRODUCT = model("float[m, 32] x", "y", "y = MatMul(x, w)", w=normal(32, 32))

MAIN = """
int main(int count, char **words)
{
    const OrtApi *ort = OrtGetApiBase()->GetApi(ORT_API_VERSION);
    OrtEnv *env;
    OrtSessionOptions *options;
    OrtSession *session;
    if (ort->CreateEnv(ORT_LOGGING_LEVEL_ERROR, "", &env) || ort->CreateSessionOptions(&options) ||
        use_clgemm(ort, env, options, words[1]) ||
        ort->CreateSession(env, words[2], options, &session))
        return 1;
    ort->ReleaseSession(session);
    ort->ReleaseSessionOptions(options);
    ort->ReleaseEnv(env);
    return 0;
}
"""


def test_the_c_makes_a_session(tmp_path):
    (tmp_path / "user.c").write_text(re.search(r"```c\n(.*?)```", MANUAL, re.S)[1] + MAIN)
    (tmp_path / "model.onnx").write_bytes(PRODUCT.SerializeToString())
    runtime = next(Path(onnxruntime.__file__).parent.glob("capi/libonnxruntime.so.*"))
    (tmp_path / "libonnxruntime.so.1").symlink_to(runtime)
    headers = "-isystem", os.environ["ONNXRUNTIME_INCLUDE"]
    build = "cc", "-Wall", "-Werror", *headers, "user.c", runtime, f"-Wl,-rpath,{tmp_path}"
    subprocess.run(build, cwd=tmp_path, check=True)
    command = "./a.out", clgemm.onnxruntime.library_path(), "model.onnx"
    done = subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, text=True)
    assert "takes 1 of 1 nodes" in done.stderr


@pytest.mark.slow
def test_a_new_session_gets_what_was_recorded_and_tuned(monkeypatch, tmp_path, capfd):
    monkeypatch.delenv("CLGEMM_KERNEL", raising=False)
    monkeypatch.setenv("CLGEMM_DB", str(tmp_path))
    monkeypatch.setenv("CLGEMM_RECORD", str(tmp_path / "model.txt"))
    clgemm.onnxruntime.session(PRODUCT).run(None, {"x": normal(3, 32)})
    tuner = Path(os.environ["CLGEMM_LIBRARY"]).parents[1] / "clgemm-tune"
    subprocess.run([tuner, "--budget", "1", tmp_path / "model.txt"], check=True)
    capfd.readouterr()
    monkeypatch.setenv("CLGEMM_LOG", "1")
    clgemm.onnxruntime.session(PRODUCT).run(None, {"x": normal(3, 32)})
    assert re.search(r"matmul m=3 n=32 k=32.*\(user\)", capfd.readouterr().err)


def test_each_operator_is_listed():
    tables = "".join(path.read_text() for path in TOP.glob("onnxruntime/operators/*.c"))
    words = set(re.findall(r"\w+", MANUAL.split("## Operators")[1].split("\n## ")[0]))
    for name in re.findall(r'^    \{"(?:[\w.]+\.)?(\w+)", \d+,', tables, re.M):
        assert words & {name, re.sub("^Reduce|^QLinear|Normalization$", "", name)}
