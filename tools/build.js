// Plain JavaScript, since `prepare` runs it before anything is compiled.
import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';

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

const program = {
  ...common,
  // So that a start loads neither the Kubernetes client nor a command that is not run.
  splitting: true,
  chunkNames: 'chunks/[name]-[hash]',
  assetNames: 'chunks/[name]-[hash]',
  minify: true,
  legalComments: 'none',
  metafile: true,
  // whatwg-url is large and makes Node 22 and later print a deprecation warning; Node's own URL does its job.
  alias: { 'whatwg-url': 'node:url' },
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
await build({ ...program, entryPoints: { server: 'functions/server.ts' }, plugins: [tablesAsFiles] });
const { metafile } = await build({
  ...program,
  entryPoints: { headroom: 'cli/bin.ts' },
  plugins: [tablesAsFiles, serverApart],
});
await build({ ...common, entryPoints: { core: 'shared/core/index.ts' }, external: ['zod'] });

// With this the folder runs by itself, wherever it is copied.
writeFileSync('dist/package.json', '{ "type": "module" }\n');
chmodSync('dist/headroom.js', 0o755);
writeFileSync('dist/THIRD-PARTY-LICENSES.txt', licensesOf(Object.keys(metafile.inputs)));

if (!process.argv.includes('--no-types')) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');
  execFileSync(process.execPath, [tsc, '-p', 'tsconfig.types.json'], { stdio: 'inherit' });
}

function licensesOf(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  return [...folders]
    .sort()
    .map((folder) => {
      const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
      const texts = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
      return [
        `${name} ${version} (${license})`,
        ...texts.map((file) => readFileSync(`${folder}/${file}`, 'utf8')),
      ].join('\n\n');
    })
    .join(`\n${'-'.repeat(80)}\n`);
}
