/** Loaded before each test file. Should a test's own stand-in for AWS fail to start, its clients reach nothing. */
import { devNull } from "node:os";

if (!process.env.SPARKYARD_SANDBOX) {
  for (const name of Object.keys(process.env).filter((name) => /^AWS_(?!CA_BUNDLE$)/.test(name)))
    delete process.env[name];
  Object.assign(process.env, {
    AWS_ENDPOINT_URL: "http://127.0.0.1:1",
    AWS_CONFIG_FILE: devNull,
    AWS_SHARED_CREDENTIALS_FILE: devNull,
    AWS_EC2_METADATA_DISABLED: "true",
  });
}
