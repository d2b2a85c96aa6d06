test: .venv
	.venv/bin/python -m unittest

.venv: requirements.txt
	python3 -m venv .venv
	.venv/bin/pip install --require-hashes -r requirements.txt
