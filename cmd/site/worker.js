// Runs the engine apart from the page. It answers each request on the port that came with it, and with "" if it fails.
importScripts("wasm_exec.js");

const started = (async () => {
  const go = new Go();
  // Not instantiateStreaming, which needs a server that knows the file's type.
  const { instance } = await WebAssembly.instantiate(await (await fetch("engine.wasm")).arrayBuffer(), go.importObject);
  go.run(instance);
})();

onmessage = ({ data, ports: [port] }) => started.then(() => answer(data)).catch(() => "").then((reply) => {
  port.postMessage(reply);
});
