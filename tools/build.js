// Plain JavaScript, since `prepare` runs it before anything is compiled.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build, transform } from 'esbuild';
import { bundledPackages, licenseTexts, sbom } from './bundled-packages.js';

process.chdir(fileURLToPath(new URL('..', import.meta.url)));
rmSync('dist', { recursive: true, force: true });

const common = {
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20.19',
  outdir: 'dist',
  logLevel: 'warning',
};

// The libraries' large tables stay files, to be read if they are ever needed rather than compiled at every start.
const tablesAsFiles = {
  name: 'tables-as-files',
  setup: ({ onLoad }) =>
    onLoad({ filter: /node_modules.(iconv-lite|mime-db).*\.json$/ }, ({ path }) => ({
      contents: JSON.stringify(JSON.parse(readFileSync(path, 'utf8'))),
      loader: 'copy',
    })),
};

// On Node 20 a spread gives the parser's state a new hidden class at every call, which makes it nearly three times as slow.
const yamlWithoutSpread = {
  name: 'yaml-without-spread',
  setup: ({ onLoad }) =>
    onLoad({ filter: /js-yaml\.mjs$/ }, async ({ path }) => ({
      contents: (await transform(readFileSync(path, 'utf8'), { supported: { 'object-rest-spread': false } })).code,
    })),
};

// KubeConfig only logs in. Its API models, HTTP clients, proxies, YAML parser and OIDC renewal are never called.
const loginOnly = {
  name: 'login-only',
  setup({ onResolve, onLoad }) {
    const filter = /^(\.\/gen\/index\.js|node-fetch|hpagent|socks-proxy-agent|js-yaml|openid-client)$/;
    onResolve({ filter }, ({ importer }) =>
      /@kubernetes.client-node/.test(importer) ? { path: 'unused', namespace: 'unused' } : undefined,
    );
    onLoad({ filter: /^/, namespace: 'unused' }, () => ({ contents: 'module.exports = {};' }));
  },
};

const program = {
  ...common,
  // So that a start loads neither the Kubernetes client nor a command that is not run.
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
  assetNames: 'chunks/[name]-[hash]',
  minify: true,
  // For the stack of a programming error; nothing reads the maps before there is one.
  sourcemap: 'external',
  sourcesContent: false,
  legalComments: 'none',
  metafile: true,
  // debug takes it only if it happens to be installed, which would put a development tool's package in the bundle.
  external: ['supports-color'],
  banner: {
    js: "import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);",
  },
};

// The server is built apart. Sharing code with every command would cut it into dozens of chunks, each slow to load.
const serverApart = {
  name: 'server-apart',
  setup: ({ onResolve }) =>
    onResolve({ filter: /functions\/server\.js$/ }, () => ({ path: './server.js', external: true })),
};
const server = await build({
  ...program,
  entryPoints: { server: 'functions/server.ts' },
  plugins: [loginOnly, tablesAsFiles],
});
const commands = await build({
  ...program,
  entryPoints: { headroom: 'cli/bin.ts' },
  plugins: [loginOnly, tablesAsFiles, yamlWithoutSpread, serverApart],
});
await build({ ...common, entryPoints: { core: 'shared/core/index.ts' }, external: ['zod'] });

// With this the folder runs by itself, wherever it is copied.
writeFileSync('dist/package.json', '{ "type": "module" }\n');
chmodSync('dist/headroom.js', 0o755);
const packages = bundledPackages([server, commands].flatMap(({ metafile }) => Object.keys(metafile.inputs)));
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licenseTexts(packages));
writeFileSync('dist/sbom.cdx.json', `${JSON.stringify(sbom(packages), null, 2)}\n`);

if (!process.argv.includes('--no-types')) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', 'tsconfig.types.json'], { stdio: 'inherit' });
}
