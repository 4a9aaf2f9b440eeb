// The server under test, as the Go tests pass it.
export const url = new URL(process.env.SPANGRAPH_URL);
export const authorization = { Authorization: `Bearer ${process.env.SPANGRAPH_TOKEN}` };
