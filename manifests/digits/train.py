"""Trains the digit classifier and writes weights.safetensors beside this file. dataset.py describes the data."""

from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional

import dataset

SEED = 0
EPOCHS = 60
BATCH = 32
LEARNING_RATE = 5e-3


class Classifier(nn.Module):
    """The network of src/, with the same names for its weights."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(1, 16, 3, padding=1)
        self.conv2 = nn.Conv2d(16, 32, 3, padding=1)
        self.fc1 = nn.Linear(512, 64)
        self.fc2 = nn.Linear(64, 10)

    def forward(self, images: Tensor) -> Tensor:
        features = self.conv2(self.conv1(images).relu()).relu()
        pooled = functional.max_pool2d(features, 2).flatten(1)
        logits: Tensor = self.fc2(self.fc1(pooled).relu())
        return logits


def distort(images: Tensor) -> Tensor:
    """Turns, stretches and moves each image a little, as another hand would."""
    transforms = torch.eye(2, 3) + 0.07 * torch.randn(len(images), 2, 3)
    grid = functional.affine_grid(transforms, list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, align_corners=False)


def train(digits: dataset.Digits) -> Classifier:
    images, labels = torch.from_numpy(digits.images), torch.from_numpy(digits.labels)
    batches = [batch for _ in range(EPOCHS) for batch in torch.randperm(len(images)).split(BATCH)]
    model = Classifier()
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, total_steps=len(batches))
    for batch in batches:
        optimizer.zero_grad()
        loss = functional.cross_entropy(model(distort(images[batch])), labels[batch], label_smoothing=0.1)
        loss.backward()
        optimizer.step()
        schedule.step()
    return model


def main() -> None:
    torch.manual_seed(SEED)
    torch.set_num_threads(1)  # The order of sums, and so the weights, would otherwise depend on the count of cores.
    model = train(dataset.training())
    save_file(model.state_dict(), Path(__file__).with_name("weights.safetensors"))

    digits = dataset.held_out()
    answers = model(torch.from_numpy(digits.images)).argmax(1).numpy()
    print(f"{(answers == digits.labels).sum()} of {len(answers)} held-out images are classified rightly")


if __name__ == "__main__":
    main()
