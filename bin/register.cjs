// Lets Node load TypeScript. Packages bypass tsx, which would scan each of their files and parse its source map.
const loadJavaScript = require.extensions[".js"];
require("tsx/cjs");
const loadWithTsx = require.extensions[".js"];

require.extensions[".js"] = (module, file) => {
  if (!/[\\/]node_modules[\\/].*\.c?js$/.test(file)) return loadWithTsx(module, file);
  const before = process.sourceMapsEnabled;
  process.setSourceMapsEnabled(false);
  try {
    loadJavaScript(module, file);
  } finally {
    process.setSourceMapsEnabled(before);
  }
};
