"""Turns recordings into spectrograms."""

import subprocess
import sys
from pathlib import Path

import librosa
import numpy as np

for recording in sorted(Path(sys.argv[1]).glob("*/*.m4a")):
    wave = recording.with_suffix(".wav")
    subprocess.run(["ffmpeg", "-y", "-i", recording, "-ar", "16000", wave], check=True)
    samples, rate = librosa.load(wave, sr=None)
    np.save(recording.with_suffix(".npy"), librosa.feature.melspectrogram(y=samples, sr=rate))
