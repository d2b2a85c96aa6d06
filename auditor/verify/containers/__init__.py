"""The replay of a Dockerfile or a dev container, with Podman or Docker."""
