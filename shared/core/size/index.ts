export type { ContainerHistory, History } from './history.js';
export { type SizedContainer, type SizeInput, type SizeReport, sizeRequests } from './size.js';
