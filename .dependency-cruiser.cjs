// What each folder of shared/ may import. It may also import whatever those may, so no two import each other.
const LAYERS = {
  'core/base': [],
  'core/kube': ['core/base'],
  'core/settings': ['core/kube'],
  'core/protect': ['core/settings'],
  'core/admit': ['core/protect'],
  'core/analysis': ['core/admit'],
  'core/reserve': ['core/analysis'],
  'core/kills': ['core/analysis'],
  'core/size': ['core/kills'],
  'core/audit': ['core/size'],
  'core/rollout': ['core/audit'],
  files: ['core/base'],
  telemetry: ['core/protect'],
  cluster: ['core/rollout', 'core/reserve', 'files'],
  prometheus: ['cluster'],
  reconcile: ['cluster', 'telemetry'],
  server: ['reconcile'],
  snapshot: ['reconcile'],
};

const below = (folder) => [folder, ...LAYERS[folder].flatMap(below)];
const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-cycles', {}, { circular: true }),
    ...Object.keys(LAYERS).map((folder) =>
      forbid(
        `layer-${folder}`,
        { path: `^shared/${folder}/` },
        { path: '^(shared|functions|cli)/', pathNot: `^shared/(${[...new Set(below(folder))].join('|')})/` },
      ),
    ),
    forbid(
      'every-folder-has-a-layer',
      { path: '^shared/', pathNot: `^shared/((${Object.keys(LAYERS).join('|')})/|core/index\\.ts)` },
      {},
    ),
    forbid('core-is-pure', { path: '^shared/core/' }, { pathNot: '^shared/core/|node_modules/zod/' }),
    forbid('functions-import-down', { path: '^functions/' }, { path: '^cli/' }),
    forbid(
      'functions-stand-alone',
      { path: '^functions/([^/]+)/' },
      { path: '^functions/', pathNot: '^functions/$1/' },
    ),
    forbid('commands-stand-alone', { path: '^cli/([^/]+)/' }, { path: '^cli/', pathNot: '^cli/($1|common|output)/' }),
    forbid('output-knows-no-command', { path: '^cli/output/' }, { path: '^(cli|functions)/', pathNot: '^cli/output/' }),
    forbid('product-needs-no-tooling', { path: '^(cli|functions|shared)/' }, { path: '^(test|tools)/' }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
