import { once } from 'node:events';
import fs, { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import net from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { generate } from 'selfsigned';
import { afterAll, describe, expect, it, onTestFinished, vi } from 'vitest';
import { ApiCluster } from '../../shared/cluster/api-cluster.js';
import { chooseProxy } from '../../shared/cluster/credentials/choose-proxy.js';
import { CredentialCache } from '../../shared/cluster/credentials/credential-cache.js';
import { BIN, cleanEnvironment, execute, headroom, scratchFolder } from '../support/cli.js';
import { binaries, describeOnServer } from '../support/world.js';

describe('the choice of a proxy', () => {
  const choose = (server, env, proxyUrl) => chooseProxy(new URL(server), proxyUrl, env)?.host;

  it.each([
    ['api.corp.invalid', '', 'proxy'],
    ['api.corp.invalid', 'other,*', 'direct'],
    ['api.corp.invalid', 'other, CORP.invalid ', 'direct'],
    ['corp.invalid', 'corp.invalid', 'direct'],
    ['corp.invalid', '.corp.invalid', 'proxy'],
    ['corp.invalid', '*.corp.invalid', 'proxy'],
    ['api.corp.invalid', '.corp.invalid', 'direct'],
    ['api.corp.invalid', '*.corp.invalid', 'direct'],
    ['mycorp.invalid', 'corp.invalid', 'proxy'],
    ['corp.invalid', 'corp.invalid:443', 'direct'],
    ['corp.invalid:6443', 'corp.invalid:443', 'proxy'],
    ['bücher.invalid', 'bücher.invalid', 'direct'],
    ['192.0.2.1:6443', '192.0.2.1', 'direct'],
    ['192.0.2.1:6443', '192.0.2.1:6443', 'direct'],
    ['192.0.2.1:6443', '192.0.2.1:443,192.0.2.2', 'proxy'],
    ['192.0.2.1', '192.0.2.9/24', 'direct'],
    ['192.0.2.1', '192.0.2.128/25,::/0', 'proxy'],
    ['192.0.2.1', '192.0.2.0/33,x/8,:443,,', 'proxy'],
    ['[2001:db8::1]', '2001:db8:0::1', 'direct'],
    ['[2001:db8::1]:6443', '[2001:db8::1]:6443', 'direct'],
    ['[2001:db8::1]', '2001:db8::/32', 'direct'],
    ['[2001:db8::1]', '2001:db9::/32', 'proxy'],
    ['localhost:6443', '', 'direct'],
    ['127.0.0.2', '', 'direct'],
    ['[::1]', '', 'direct'],
    ['api.localhost', '', 'proxy'],
  ])('for %s with NO_PROXY=%j is %s', (host, NO_PROXY, want) => {
    expect(choose(`https://${host}`, { HTTPS_PROXY: 'proxy', NO_PROXY }) ?? 'direct').toBe(want);
  });

  it('goes by the scheme, and prefers proxy-url, then upper case', () => {
    const env = { HTTPS_PROXY: 'upper:1', https_proxy: 'lower:1', HTTP_PROXY: '', http_proxy: 'plain:1' };
    expect(choose('https://a.invalid', env)).toBe('upper:1');
    expect(choose('http://a.invalid', env)).toBe('plain:1');
    expect(choose('https://a.invalid', { HTTP_PROXY: 'plain:1' })).toBeUndefined();
    expect(choose('https://a.invalid', { ...env, no_proxy: 'invalid' })).toBeUndefined();
    expect(choose('https://localhost', { ...env, NO_PROXY: '*' }, 'http://own:1')).toBe('own:1');
  });

  it('names a bad setting without quoting it', () => {
    expect(() => choose('https://a.invalid', { HTTPS_PROXY: 'ftp://me:hunter2@proxy' })).toThrow(
      /^HTTPS_PROXY is not an http(?!.*hunter2)/,
    );
  });
});

async function issue(subject, ca, extensions) {
  const attributes = Object.entries(subject).map(([shortName, value]) => ({ shortName, value }));
  const notBeforeDate = new Date(Date.now() - 60_000);
  const pair = await generate(attributes, { keyType: 'ec', algorithm: 'sha256', notBeforeDate, ca, extensions });
  return { cert: pair.cert, key: pair.private };
}
const authority = [{ name: 'basicConstraints', cA: true }];
const root = await issue({ CN: 'root' }, undefined, authority);
const intermediate = await issue({ CN: 'intermediate' }, root, authority);
const sibling = await issue({ CN: 'sibling' }, root, authority);
const altNames = ['localhost', 'cluster.invalid'].map((value) => ({ type: 2, value }));
const serving = await issue({ CN: 'server' }, intermediate, [{ name: 'subjectAltName', altNames }]);
const clientAuth = [{ name: 'extKeyUsage', clientAuth: true }];
const client = await issue({ CN: 'ada', O: 'system:masters' }, root, clientAuth);
const powerless = await issue({ CN: 'bob' }, root, clientAuth);

function write(folder, name, content) {
  const file = join(folder, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o700 });
  return file;
}
const base64 = (text) => Buffer.from(text).toString('base64');
const idToken = (exp) =>
  [{}, { exp }, 'x'].map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
const trusting = ({ cert }) => ({ 'certificate-authority-data': base64(cert) });

const folder = mkdtempSync(join(tmpdir(), 'headroom-test-'));
afterAll(() => rmSync(folder, { recursive: true, force: true }));
const auditPolicy = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  rules: [{ level: 'Metadata', users: ['admin'], verbs: ['create'], omitStages: ['RequestReceived'] }],
};
const apiServerFlags = [
  `--tls-sni-cert-key=${write(folder, 'crt', `${serving.cert}\n${intermediate.cert}`)},${write(folder, 'key', serving.key)}`,
  `--client-ca-file=${write(folder, 'root', root.cert)}`,
  `--audit-policy-file=${write(folder, 'policy', auditPolicy)}`,
  `--audit-log-path=${join(folder, 'audit')}`,
];

describeOnServer('credentials', { apiServerFlags }, (world) => {
  const port = () => Number(new URL(world.plane.access.server).port);
  const token = () => world.plane.access.token;
  const hidden = { server: 'https://cluster.invalid:6443', ...trusting(root) };
  const system = { name: 'kube-system' };

  function kubeconfig({ cluster, user = { token: token() }, edit = () => undefined } = {}) {
    const config = JSON.parse(readFileSync(world.plane.writeKubeconfig(user), 'utf8'));
    Object.assign(config.clusters[0].cluster, cluster);
    edit(config);
    return write(scratchFolder(), 'config', config);
  }
  const status = (KUBECONFIG, env) => headroom(['status'], { env: { KUBECONFIG, ...env } });
  const kubectl = (KUBECONFIG, env) =>
    execute(binaries.kubectl, ['get', '--raw', '/api/v1/namespaces'], {
      env: cleanEnvironment({ KUBECONFIG, ...env }),
    });
  /** kubectl goes first, which shows that the case is a fair one. */
  async function expectBothToConnect(file, env) {
    expect(await kubectl(file, env)).toMatchObject({ code: 0 });
    const result = await status(file, env);
    expect(result.code, result.stderr).toBe(0);
    return result;
  }
  it("in a pod are its service account's, whose token is read again after a 401", async () => {
    const mounted = scratchFolder();
    write(mounted, 'ca.crt', String(world.plane.access.ca));
    write(mounted, 'token', 'revoked');
    const read = fs.readFileSync;
    const spy = vi
      .spyOn(fs, 'readFileSync')
      .mockImplementation((path, ...rest) =>
        read(String(path).replace('/var/run/secrets/kubernetes.io/serviceaccount', mounted), ...rest),
      );
    vi.stubEnv('KUBERNETES_SERVICE_HOST', '127.0.0.1').stubEnv('KUBERNETES_SERVICE_PORT', String(port()));
    const cluster = new ApiCluster({ files: [], context: undefined });
    onTestFinished(() => (cluster.close(), spy.mockRestore(), void vi.unstubAllEnvs()));
    await cluster.connect();
    write(mounted, 'token', `${token()}\n`);
    expect((await cluster.get('Namespace', system)).metadata.name).toBe('kube-system');
  });

  async function expectFailure(running, code, message) {
    const result = await running;
    expect(result).toMatchObject({ code, stderr: expect.stringMatching(message) });
    expect(result.stderr).not.toContain('hunter2');
  }
  function connect(file) {
    const cluster = new ApiCluster({ files: [file], context: undefined });
    onTestFinished(() => cluster.close());
    return cluster;
  }
  async function listen(server) {
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    return `127.0.0.1:${server.address().port}`;
  }
  const joinToServer = (socket) => pipeline(socket, net.connect(port(), '127.0.0.1'), socket, () => undefined);

  /** Whatever it is asked for, it leads to the test's server. For plain requests it acts as `kubectl proxy` too. */
  async function startProxy({ login, tls } = {}) {
    const seen = [];
    const server = (tls ? https : http).createServer(tls ?? {}, (request, response) => {
      seen.push(`${request.method} ${request.url} ${request.headers.authorization}`);
      const url = world.plane.access.server + request.url.replace('http://cluster.invalid', '');
      const options = { ca: world.plane.access.ca, headers: { authorization: `Bearer ${token()}` } };
      https.get(url, options, (answer) => answer.pipe(response.writeHead(answer.statusCode)));
    });
    server.on('connect', (request, socket) => {
      seen.push(`CONNECT ${request.url}`);
      if (login && request.headers['proxy-authorization'] !== `Basic ${base64(login)}`)
        return socket.end('HTTP/1.1 407 Proxy Authentication Required\r\n\r\n');
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      joinToServer(socket);
    });
    const address = await listen(server);
    return { seen, address, url: `http://${address}` };
  }

  describe('TLS', () => {
    const named = (ca) => kubeconfig({ cluster: { server: `https://localhost:${port()}`, ...trusting(ca) } });

    it('trusts a CA that is an intermediate', () => expectBothToConnect(named(intermediate)));

    it('does not trust another intermediate of the same root', () =>
      expectFailure(status(named(sibling)), 1, /certificate/));

    it("trusts an intermediate as a pod's CA", async () => {
      const account = scratchFolder();
      write(account, 'ca.crt', intermediate.cert);
      write(account, 'token', token());
      const mount = `const fs = require('fs'), read = fs.readFileSync;
        const moved = (path) => path.replace?.('/var/run/secrets/kubernetes.io/serviceaccount', __dirname) ?? path;
        fs.readFileSync = (path, options) => read(moved(path), options);`;
      const result = await status('', {
        NODE_OPTIONS: `--require ${write(account, 'mount.cjs', mount)}`,
        KUBERNETES_SERVICE_HOST: 'localhost',
        KUBERNETES_SERVICE_PORT: String(port()),
      });
      expect(result.code, result.stderr).toBe(0);
    });

    it.each([
      { 'tls-server-name': 'cluster.invalid', ...trusting(root) },
      { 'insecure-skip-tls-verify': true, 'certificate-authority-data': null },
    ])('takes the setting %#', (cluster) => expectBothToConnect(kubeconfig({ cluster })));
  });

  describe('a proxy', () => {
    it.each(['HTTPS_PROXY', 'https_proxy'])('is taken from %s, with its login', async (variable) => {
      const proxy = await startProxy({ login: 'me:p@ss' });
      const file = kubeconfig({ cluster: { ...hidden, ...trusting(intermediate) } });
      await expectBothToConnect(file, { [variable]: `me:p%40ss@${proxy.address}` });
      expect(new Set(proxy.seen)).toEqual(new Set(['CONNECT cluster.invalid:6443']));
    });

    it('is taken from HTTP_PROXY for a plain server', async () => {
      const proxy = await startProxy();
      const file = kubeconfig({ cluster: { server: 'http://cluster.invalid' }, user: {} });
      await expectBothToConnect(file, { HTTP_PROXY: proxy.url });
      expect(proxy.seen.filter((line) => !line.startsWith('GET http://cluster.invalid/'))).toEqual([]);
    });

    it('is not used for loopback, and gives way to proxy-url', async () => {
      const [unused, own] = [await startProxy(), await startProxy()];
      await expectBothToConnect(kubeconfig(), { HTTPS_PROXY: unused.url });
      const file = kubeconfig({ cluster: { ...hidden, 'proxy-url': own.url } });
      await expectBothToConnect(file, { HTTPS_PROXY: unused.url, NO_PROXY: '*' });
      expect(unused.seen).toEqual([]);
    });

    it('may speak HTTPS, with a certificate that Node trusts', async () => {
      const proxy = await startProxy({ tls: { ...serving, cert: `${serving.cert}\n${intermediate.cert}` } });
      const file = kubeconfig({ cluster: hidden });
      const env = { HTTPS_PROXY: `https://${proxy.address.replace('127.0.0.1', 'localhost')}` };
      await expectFailure(status(file, env), 1, /the proxy https:\S+ opened no tunnel: .*certificate/);
      await expectBothToConnect(file, { ...env, NODE_EXTRA_CA_CERTS: join(folder, 'root') });
      expect(new Set(proxy.seen)).toEqual(new Set(['CONNECT cluster.invalid:6443']));
    });

    it('may speak SOCKS, and then looks up the name itself', async () => {
      const server = net.createServer(async (socket) => {
        await once(socket, 'data');
        socket.write(Buffer.from([5, 0]));
        await once(socket, 'data');
        socket.write(Buffer.from([5, 0, 0, 1, 0, 0, 0, 0, 0, 0]));
        joinToServer(socket);
      });
      await expectBothToConnect(
        kubeconfig({ cluster: { ...hidden, 'proxy-url': `socks5://${await listen(server)}` } }),
      );
    });

    it("does not lend its own name to the check of the server's certificate", async () => {
      const proxy = await startProxy();
      const at = (server) => kubeconfig({ cluster: { server, 'proxy-url': proxy.url } });
      await expectBothToConnect(at('https://127.0.0.1:6443'));
      await expectFailure(status(at('https://127.0.0.2:6443')), 1, /IP: 127.0.0.2 is not in the cert's list/);
    });

    it('is named when it refuses', async () => {
      const proxy = await startProxy({ login: 'me:other' });
      const running = status(kubeconfig({ cluster: hidden }), { HTTPS_PROXY: `http://me:hunter2@${proxy.address}` });
      await expectFailure(running, 1, `the proxy ${proxy.url} opened no tunnel: it answered 407`);
    });

    it('keeps its tunnels alive, and within maxSockets', async () => {
      const proxy = await startProxy();
      const files = [kubeconfig({ cluster: { ...hidden, 'proxy-url': proxy.url, 'disable-compression': true } })];
      const { server, options, createAgent, disableCompression } = await new CredentialCache({ files }).get();
      const agent = createAgent({ keepAlive: true, maxSockets: 2 });
      onTestFinished(() => agent.destroy());
      const get = async () => {
        const [response] = await once(https.get(new URL('/api', server), { ...options, agent }), 'response');
        await once(response.resume(), 'end');
        expect(response.statusCode).toBe(200);
      };
      for (let round = 0; round < 3; round++) await Promise.all(Array.from({ length: 10 }, get));
      expect(proxy.seen).toHaveLength(2);
      expect(disableCompression).toBe(true);
    });
  });

  describe('an exec plugin', () => {
    const apiVersion = 'client.authentication.k8s.io/v1';

    /** The plugin sits beside the kubeconfig, records each run, runs `script`, and prints what `give` was given. */
    function withPlugin({ script = '', exec, cluster, user } = {}) {
      const entry = { apiVersion, command: './bin/login.cjs', interactiveMode: 'IfAvailable', ...exec };
      const file = kubeconfig({ cluster, user: { exec: entry, ...user } });
      const log = write(dirname(file), 'bin/runs', '');
      const source = `#!${process.execPath}
        const fs = require('fs'), info = JSON.parse(process.env.KUBERNETES_EXEC_INFO);
        const status = JSON.parse(fs.readFileSync(__dirname + '/status'));
        fs.appendFileSync(__dirname + '/runs', JSON.stringify({ info, args: process.argv.slice(2), team: process.env.TEAM }) + '\\n');
        ${script};
        console.log(JSON.stringify({ apiVersion: info.apiVersion, kind: 'ExecCredential', status }));`;
      write(dirname(file), 'bin/login.cjs', source);
      const give = (credential) => write(dirname(file), 'bin/status', credential);
      give({ token: token() });
      const runs = () => readFileSync(log, 'utf8').split('\n').filter(Boolean).map(JSON.parse);
      return { file, give, runs };
    }
    const pair = ({ cert, key }) => ({ clientCertificateData: cert, clientKeyData: key });
    function moveClock(minutes) {
      vi.setSystemTime(Date.now() + minutes * 60_000);
      onTestFinished(() => vi.useRealTimers());
    }

    it.each([true, false])('is told what kubectl tells it, with provideClusterInfo %s', async (provideClusterInfo) => {
      const { file, runs } = withPlugin({
        script: "console.error('Open the login page')",
        exec: { provideClusterInfo, args: ['a b', ''], env: [{ name: 'TEAM', value: 'blue' }] },
        cluster: { extensions: [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'x' } }] },
      });
      expect((await expectBothToConnect(file, { TEAM: 'red' })).stderr).toContain('Open the login page');
      expect(runs()).toEqual([runs()[0], runs()[0]]);
    });

    it.skipIf(process.platform !== 'linux').each([
      ['IfAvailable', true],
      ['Always', true],
      ['Never', false],
    ])('with interactiveMode %s may read the terminal: %s', async (interactiveMode, interactive) => {
      const script = `const typed = Buffer.alloc(99);
        status.token = typed.toString('utf8', 0, fs.readSync(0, typed)).trim() || 'none'`;
      const { file, runs } = withPlugin({ script, exec: { interactiveMode } });
      const { code } = await execute('script', ['-qec', `'${process.execPath}' '${BIN}' status`, '/dev/null'], {
        env: cleanEnvironment({ KUBECONFIG: file }),
        stdin: `${token()}\n`,
      });
      expect([code, runs()[0]?.info.spec.interactive]).toEqual([interactive ? 0 : 1, interactive]);
    });

    it('may give a client certificate', async () => {
      const { file, give } = withPlugin();
      give(pair(client));
      await expectBothToConnect(file);
    });

    it('is not run for a user who has a certificate', async () => {
      const user = { 'client-certificate-data': base64(client.cert), 'client-key-data': base64(client.key) };
      await expectBothToConnect(withPlugin({ user, script: 'process.exit(1)' }).file);
    });

    it('runs again only when its credential has expired, and the new certificate is used', async () => {
      const { file, give, runs } = withPlugin();
      give({ ...pair(client), expirationTimestamp: new Date(Date.now() + 630_000).toISOString() });
      const cluster = connect(file);
      await cluster.get('Namespace', system);
      give(pair(powerless));
      moveClock(10);
      await cluster.get('Namespace', system);
      expect(runs()).toHaveLength(1);
      moveClock(0.6);
      await expect(cluster.get('Namespace', system)).rejects.toThrow('User "bob" cannot');
      moveClock(600);
      await cluster.connect();
      expect(runs()).toHaveLength(2);
    });

    it('runs again after a 401, and when the kubeconfig changes it', async () => {
      const { file, give, runs } = withPlugin();
      give({ token: 'revoked' });
      const cluster = connect(file);
      await Promise.all([cluster.connect(), cluster.connect()]);
      give({ token: token() });
      await cluster.get('Namespace', system);
      expect(runs()).toHaveLength(2);
      writeFileSync(file, readFileSync(file, 'utf8').replace('"command"', '"args":["other"],"command"'));
      moveClock(2);
      await cluster.connect();
      expect(runs().map(({ args }) => args)).toEqual([[], [], ['other']]);
    });

    it('is given up after the time that the caller allows', async () => {
      const { file } = withPlugin({ script: 'return setInterval(() => {}, 1000)' });
      await expect(new CredentialCache({ files: [file], loginSeconds: 1 }).get()).rejects.toThrow('more than 1 s');
    });

    it.each([
      [
        { exec: { command: 'absent-login', installHint: 'Ask for it.' } },
        /plugin absent-login was not found.*Ask for it/s,
      ],
      [{ exec: { interactiveMode: 'Always' } }, /login.cjs failed: .*stdin is not a terminal/],
      [{ script: "console.log('hunter2'); process.exit(3)" }, /login.cjs failed: it ended with exit code 3/],
      [{ script: "console.log('hunter2')" }, /login.cjs failed: it printed no ExecCredential/],
      [{ script: 'delete status.token' }, /login.cjs failed: .*neither a token nor a certificate/],
    ])('is named when it fails: %j', (options, message) => expectFailure(status(withPlugin(options).file), 2, message));
  });

  describe('a kubeconfig', () => {
    it.each([
      [
        'an unused context without a cluster',
        (config) => config.contexts.push({ name: 'a', context: {} }, { name: 'b' }),
      ],
      [
        'an unused cluster without a server',
        (config) => config.clusters.push({ name: 'a', cluster: {} }, { name: 'b' }),
      ],
      ['an unused user without a name', (config) => config.users.push({ user: { exec: {}, tokenFile: 'absent' } })],
      ['a null entry', (config) => config.clusters.push(null)],
      [
        'null and empty fields',
        (config) => Object.assign(config.users[0].user, { as: '', 'as-groups': null, exec: null }),
      ],
    ])('may have %s', (_, edit) => expectBothToConnect(kubeconfig({ edit })));

    it('is merged with others, each with paths of its own', async () => {
      const first = kubeconfig({ edit: (config) => (config.users = null) });
      const second = write(
        scratchFolder(),
        'config',
        'clusters: null\nusers:\n- name: local\n  user: {tokenFile: token}',
      );
      write(dirname(second), 'token', `${token()}\n`);
      await expectBothToConnect([write(scratchFolder(), 'empty', '# Nothing yet\n'), first, second].join(':'));
    });

    it('may name an auth-provider or a password', async () => {
      const proxy = await startProxy({ tls: serving });
      const cluster = { server: `https://${proxy.address}`, 'tls-server-name': 'localhost', ...trusting(intermediate) };
      const jwt = idToken(9999999999);
      for (const [user, header] of [
        [{ 'auth-provider': { name: 'oidc', config: { 'id-token': jwt } } }, `Bearer ${jwt}`],
        [{ username: 'me', password: 1234 }, `Basic ${base64('me:1234')}`],
        [{ username: 'me' }, `Basic ${base64('me:')}`],
        [{ token: 'own', username: 'me', 'auth-provider': { name: 'gcp' } }, 'Bearer own'],
        [{ token: 'old', tokenFile: write(scratchFolder(), 'token', 'new\n') }, 'Bearer new'],
        [{ 'token-file': write(scratchFolder(), 'token', 'filed\n') }, 'Bearer filed'],
        [{ 'auth-provider': { name: 'gcp', config: { 'access-token': 'cloud' } } }, 'Bearer cloud'],
      ]) {
        expect(await status(kubeconfig({ cluster, user }))).toMatchObject({ code: 0 });
        expect(proxy.seen.at(-1)).toContain(header);
      }
    });

    it.each([
      { token: 'hunter2' },
      { tokenFile: write(folder, 'secret', 'hunter2') },
      { username: 'me', password: 'hunter2' },
      { 'auth-provider': { name: 'oidc', config: { 'id-token': idToken(9999999999) } } },
      { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'false', interactiveMode: 'Never' } },
    ])('gives a plain server no credential, as kubectl gives none: %#', async (user) => {
      const plain = await startProxy();
      await expectBothToConnect(kubeconfig({ cluster: { server: plain.url }, user }));
      expect(new Set(plain.seen.map((line) => line.split(' ').slice(2).join(' ')))).toEqual(new Set(['undefined']));
    });

    it('finds a client certificate and a CA beside the files that name them', async () => {
      const cluster = { 'certificate-authority': 'ca', 'certificate-authority-data': null };
      const first = kubeconfig({ cluster, edit: (config) => (config.users = null) });
      const second = kubeconfig({ user: { 'client-certificate': 'crt', 'client-key': 'key' } });
      write(dirname(first), 'ca', String(world.plane.access.ca));
      write(dirname(second), 'crt', client.cert);
      write(dirname(second), 'key', client.key);
      await expectBothToConnect(`${first}:${second}`);
    });

    it('leaves an expired OIDC token for kubectl to renew', async () => {
      const issuer = await startProxy();
      const config = {
        'id-token': idToken(1),
        'refresh-token': 'hunter2',
        'client-id': 'a',
        'idp-issuer-url': issuer.url,
      };
      const running = status(kubeconfig({ user: { 'auth-provider': { name: 'oidc', config } } }));
      await expectFailure(running, 2, /OIDC token is missing or has expired; run "kubectl version"/);
      expect(issuer.seen).toEqual([]);
    });

    it('impersonates with groups, a UID and extras', async () => {
      const [groups, extra] = [['Büro, Köln', 'system:masters'], { 'example.com/team': ['a', 'b'] }];
      const user = { token: token(), as: 'zoë', 'as-uid': '7', 'as-groups': groups, 'as-user-extra': extra };
      const name = await world.newNamespace();
      const result = await headroom(['reconcile', '--kubeconfig', kubeconfig({ user })]);
      expect(result.code, result.stderr).toBe(0);
      const audit = () => readFileSync(join(folder, 'audit'), 'utf8');
      await expect.poll(audit).toContain(`${name}/limitranges`);
      const events = audit().trim().split('\n').map(JSON.parse);
      const { impersonatedUser } = events.find(({ requestURI }) => requestURI.includes(`${name}/limitranges`));
      expect(impersonatedUser).toEqual({
        username: 'zoë',
        uid: '7',
        groups: [...groups, 'system:authenticated'],
        extra,
      });
    });

    it.each([
      [{ 'as-groups': ['a'] }, /need a user to impersonate; set "as"/],
      [{ 'as-groups': 'hunter2' }, /has a bad user "local"; fix as-groups: .*expected array/],
      [{ token: 'hunter2\nmore' }, /Invalid character in header content \["authorization"\]/],
      [{ 'client-certificate-data': base64('x'), 'client-key-data': base64('hunter2') }, /not a PEM pair/],
    ])('is refused for the user %j', (user, message) => expectFailure(status(kubeconfig({ user })), 2, message));
  });
});
