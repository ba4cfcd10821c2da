import { writeFileSync } from 'node:fs';
import { CHART_DATA, chartData } from './chart-data.js';

writeFileSync(CHART_DATA, chartData());
