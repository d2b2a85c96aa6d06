import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { marked } from "marked";

mkdirSync("swap/static", { recursive: true });
writeFileSync("swap/static/rules.html", marked.parse(readFileSync("assets/rules.md", "utf8")));
