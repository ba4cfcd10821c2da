/** Takes away what earlier tests left for Headroom to act on. Without controllers, a namespace cannot be deleted. */
export async function forgetEverything(world) {
  await world.admin.send('DELETE', '/api/v1/namespaces/kube-system/configmaps/headroom-settings');
  for (const { metadata } of (await world.get('/api/v1/limitranges')).items)
    await world.remove({ kind: 'LimitRange', metadata });
  for (const { metadata } of (await world.get('/api/v1/namespaces')).items)
    await world.patch({ kind: 'Namespace', metadata }, { metadata: { labels: null, annotations: null } });
}
