// What the bundle holds of other people's code, for those who scan it and for their licences.
import { readdirSync, readFileSync } from 'node:fs';

const readJson = (file) => JSON.parse(readFileSync(file, 'utf8'));

/** Takes the files that esbuild read. */
export function bundledPackages(inputs) {
  const folders = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const packages = [...folders].map((folder) => ({ ...readJson(`${folder}/package.json`), folder }));
  const byPurl = new Map(packages.map((each) => [purlOf(each), each]));
  return [...byPurl.keys()].sort().map((purl) => byPurl.get(purl));
}

const purlOf = ({ name, version }) => `pkg:npm/${name.replace('@', '%40')}@${version}`;

export function licenseTexts(packages) {
  return packages
    .map(({ name, version, license, folder }) => {
      const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
      const texts = files.map((file) => readFileSync(`${folder}/${file}`, 'utf8'));
      return [`${name} ${version} (${license})`, ...texts].join('\n\n');
    })
    .join(`\n${'-'.repeat(80)}\n`);
}

/** In CycloneDX. It has no time or serial number, so that the same source gives the same file. */
export function sbom(packages) {
  const component = (type, each) => ({
    type,
    'bom-ref': purlOf(each),
    name: each.name,
    version: each.version,
    purl: purlOf(each),
    ...(typeof each.license === 'string' && { licenses: [{ expression: each.license }] }),
  });
  const own = readJson('package.json');
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.6',
    version: 1,
    metadata: { component: component('application', own) },
    components: packages.map((each) => component('library', each)),
    dependencies: [{ ref: purlOf(own), dependsOn: packages.map(purlOf) }],
  };
}
