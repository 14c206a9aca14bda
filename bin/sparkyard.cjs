#!/usr/bin/env node
try {
  require.resolve("tsx/cjs");
} catch {
  console.error("Sparkyard's packages are not installed yet. Run: npm ci");
  process.exit(1);
}
require("./register.cjs");
require("../cli/main.ts");
