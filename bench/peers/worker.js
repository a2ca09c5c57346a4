// What examples/web and examples/fetcher do, for workerd, which runs no components.
const PREVIEW_BYTES = 200;

export default {
  async fetch(request) {
    if (request.method === "GET") {
      return new Response("Hello from the enclave!\n", { headers: { "content-type": "text/plain" } });
    }
    const response = await fetch((await request.json()).url);
    const body = new Uint8Array(await response.arrayBuffer());
    const preview = new TextDecoder().decode(body.subarray(0, PREVIEW_BYTES));
    return Response.json({ preview, size: body.length, status: response.status });
  },
};
