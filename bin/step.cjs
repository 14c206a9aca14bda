require("./register.cjs");
require("../runtime/deploy/main.ts");
