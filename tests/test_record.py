"""`optest record` turns what a PyTorch program calls into cases."""

import yaml
from harness import needs

pytestmark = needs("torch")

PROGRAM = """
import sys
import torch
from torch import nn

batch = int(sys.argv[2])
text = nn.Sequential(
    nn.Embedding(50, 32),
    nn.TransformerEncoderLayer(32, 4, 48, dropout=0.0, activation="gelu", batch_first=True),
    nn.Linear(32, 50),
)
tokens = torch.randint(50, (batch, 7))
nn.functional.cross_entropy(text(tokens).flatten(0, 1), tokens.flatten()).backward()
torch.optim.AdamW(text[2].parameters(), fused=True).step()
heads = torch.randn(1, 2, 5, 8)
nn.functional.scaled_dot_product_attention(heads, heads, heads, torch.ones(5, 5, dtype=torch.bool))

vision = nn.Sequential(
    nn.Conv2d(3, 8, 3, stride=2, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2),
    nn.Flatten(), nn.Linear(72, 5),
)
nn.functional.cross_entropy(vision(torch.randn(batch, 3, 12, 12)), tokens[:, 0] * 0).backward()
torch.optim.SGD(vision[1].parameters(), 0.1, momentum=0.9, fused=True).step()
torch.nn.utils.clip_grad_norm_(vision[1].parameters(), 1.0, foreach=True)
vision.eval()
with torch.no_grad():
    for _ in range(2):
        torch.special.bessel_j0(vision(torch.randn(batch, 3, 12, 12)))
"""


def test_a_transformer_and_a_convolutional_network_give_cases_that_pass(project):
    project.write("train.py", PROGRAM)
    recorded = project.optest("record", "-o", "model.yaml", "train.py", "--", "--batch", 3)
    assert recorded.code == 0, recorded.text
    assert " ".join(recorded.out.split()).endswith("called: special_bessel_j0 (2 calls)")
    cases = yaml.safe_load((project.folder / "model.yaml").read_text())["cases"]
    ops = {case["op"] for case in cases}
    assert ops >= {"embedding", "attention", "layer_norm", "gelu", "linear", "nll_loss", "adamw"}
    assert ops >= {
        "conv2d",
        "batch_norm",
        "batch_norm_train",
        "relu",
        "max_pool2d",
        "sgd",
        "l2_norm",
    }
    assert any(case["op"] == "attention" and case["inputs"].get("mask") for case in cases)
    (convolution,) = (case for case in cases if case["op"] == "conv2d")
    assert convolution["inputs"]["x"]["shape"] == [3, 3, 12, 12]
    assert convolution["description"].startswith("3 x ")
    finished = project.run("model.yaml", "-b", "numpy", "-b", "torch", "--device", "cpu", "-j", 1)
    assert (finished.code, set(finished.statuses[::2])) == (0, {"pass"}), finished.text
    assert any("backward" in result["id"] for result in finished.results)


def test_a_program_that_fails_keeps_its_cases_and_a_file_of_the_users_is_kept(project):
    project.write("train.py", "import torch\ntorch.ones(3).exp()\nraise ValueError('no data')")
    failed = project.optest("record", "-o", "model.yaml", "train.py")
    assert failed.code == 2 and "train.py:3" in failed.text
    assert project.run("model.yaml").statuses == ["pass"]
    mine = project.write("mine.yaml", "{op: relu, shape: [3]}")
    assert project.optest("record", "-o", "mine.yaml", "train.py").code == 2
    assert mine.read_text() == "{op: relu, shape: [3]}"
