FROM python
RUN pip install torch numpy librosa transformers
COPY . /birdsong
WORKDIR /birdsong
CMD ["python", "train.py"]
