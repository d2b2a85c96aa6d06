import os
from pathlib import Path

import numpy as np
import torch
import yaml

from model import Classifier

settings = yaml.safe_load(Path("settings.yaml").read_text())
files = sorted(Path(os.environ["BIRDSONG_DATA"]).glob("*/*.npy"))
species = sorted({file.parent.name for file in files})

model = Classifier(len(species)).cuda()
optimiser = torch.optim.AdamW(model.parameters(), lr=settings["rate"])
for _ in range(settings["epochs"]):
    for file in files:
        batch = torch.from_numpy(np.load(file))[None].cuda()
        label = torch.tensor([species.index(file.parent.name)]).cuda()
        torch.nn.functional.cross_entropy(model(batch), label).backward()
        optimiser.step()
        optimiser.zero_grad()
torch.save(model.state_dict(), "birdsong.pt")
