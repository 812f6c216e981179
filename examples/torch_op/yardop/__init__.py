"""A torch operator that scales a vector."""

from pathlib import Path

import torch

torch.ops.load_library(Path(__file__).with_name("libops.so"))
scale = torch.ops.yardop.scale
