const forbid = (name, from, to) => ({ name, severity: 'error', from, to });

module.exports = {
  forbidden: [
    forbid('no-cycles', {}, { circular: true }),
    forbid('core-is-pure', { path: '^shared/core/' }, { pathNot: '^(shared/core/|node_modules/zod/)' }),
    forbid('cluster-knows-no-caller', { path: '^shared/cluster/' }, { path: '^shared/(reconcile|events|http)/' }),
    forbid('shared-imports-down', { path: '^shared/' }, { path: '^(functions|cli)/' }),
    forbid('functions-import-down', { path: '^functions/' }, { path: '^cli/' }),
    forbid(
      'functions-stand-alone',
      { path: '^functions/([^/]+)/' },
      { path: '^functions/', pathNot: '^functions/$1/' },
    ),
    forbid('product-needs-no-tooling', { path: '^(cli|functions|shared)/' }, { path: '^(test|tools)/' }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsConfig: { fileName: 'tsconfig.json' },
    tsPreCompilationDeps: true,
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'require', 'node', 'default'] },
  },
};
