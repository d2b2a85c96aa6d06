"""One folder for each package ecosystem. It owns all knowledge of that ecosystem and exports one `Ecosystem`."""
