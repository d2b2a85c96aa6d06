from torch import nn
from transformers import AutoModel


class Classifier(nn.Module):
    def __init__(self, species):
        super().__init__()
        self.encoder = AutoModel.from_pretrained("example-org/audio-base")
        self.head = nn.Linear(self.encoder.config.hidden_size, species)

    def forward(self, batch):
        return self.head(self.encoder(batch).pooler_output)
