// Loaded with the first reply, to keep it out of the cold start. A dynamic import of the CommonJS package itself
// would lose its named exports in the bundle.
export { CloudEvent, HTTP } from 'cloudevents';
