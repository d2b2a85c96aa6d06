rate: 0.0003
epochs: 12
