# Grafana's dashboard model, which the chart turns into JSON. Replicas publish the same gauges, hence each max.
uid: headroom
title: Headroom
schemaVersion: 39
refresh: 1m
time: { from: now-24h, to: now }
templating:
  list: [{ name: datasource, label: Data source, type: datasource, query: prometheus }]
panels:
  - title: Workloads killed for memory
    description: Each bar is a workload that lost a pod in the ten minutes before.
    type: timeseries
    gridPos: { x: 0, 'y': 0, w: 12, h: 8 }
    datasource: &datasource { type: prometheus, uid: '${datasource}' }
    fieldConfig:
      defaults: { custom: { drawStyle: bars, fillOpacity: 80, stacking: { mode: normal } } }
    targets:
      - refId: A
        legendFormat: '{{namespace}}/{{workload}} ({{by}})'
        expr: |
          count by (namespace, workload, by) (time() - max by (namespace, workload, by) (
            label_replace(headroom_last_kill_timestamp_seconds, "namespace", "$1", "exported_namespace", "(.+)")
          ) < 600)
  - title: Exposed pods
    type: timeseries
    gridPos: { x: 12, 'y': 0, w: 12, h: 8 }
    datasource: *datasource
    targets:
      - refId: A
        legendFormat: '{{killer}}'
        expr: sum by (killer) (max by (namespace, exported_namespace, killer) (headroom_pods_exposed))
  - title: Pods covered
    type: stat
    gridPos: { x: 0, 'y': 8, w: 6, h: 8 }
    datasource: *datasource
    fieldConfig:
      defaults:
        unit: percentunit
        thresholds: { mode: absolute, steps: [{ color: orange, value: null }, { color: green, value: 1 }] }
    targets:
      - refId: A
        instant: true
        expr: |
          (sum(max by (namespace, exported_namespace) (headroom_pods{covered="true"})) or vector(0))
          / sum(max by (namespace, exported_namespace, covered) (headroom_pods))
  - title: Uncovered pods
    type: timeseries
    gridPos: { x: 6, 'y': 8, w: 18, h: 8 }
    datasource: *datasource
    targets:
      - refId: A
        legendFormat: '{{namespace}}'
        expr: |
          max by (namespace) (
            label_replace(headroom_pods{covered="false"}, "namespace", "$1", "exported_namespace", "(.+)")
          ) > 0
  - title: Namespaces
    type: timeseries
    gridPos: { x: 0, 'y': 16, w: 8, h: 8 }
    datasource: *datasource
    targets:
      - refId: A
        legendFormat: '{{status}}'
        expr: max by (status) (headroom_namespaces)
  - title: Failing resyncs
    type: timeseries
    gridPos: { x: 8, 'y': 16, w: 8, h: 8 }
    datasource: *datasource
    targets:
      - refId: A
        legendFormat: '{{app_kubernetes_io_component}}'
        expr: max by (app_kubernetes_io_component) (headroom_resync_failed)
  - title: Watches up
    type: timeseries
    gridPos: { x: 16, 'y': 16, w: 8, h: 8 }
    datasource: *datasource
    targets:
      - refId: A
        legendFormat: '{{resource}}'
        expr: min by (resource) (headroom_watch_up)
  - title: Events a second
    type: timeseries
    gridPos: { x: 0, 'y': 24, w: 8, h: 8 }
    datasource: *datasource
    targets:
      - refId: A
        legendFormat: '{{outcome}}'
        expr: sum by (outcome) (rate(headroom_events_total[$__rate_interval]))
  - title: API requests a second
    type: timeseries
    gridPos: { x: 8, 'y': 24, w: 8, h: 8 }
    datasource: *datasource
    targets:
      - refId: A
        legendFormat: '{{code}}'
        expr: sum by (code) (rate(headroom_api_requests_total[$__rate_interval]))
  - title: Admissions a second
    type: timeseries
    gridPos: { x: 16, 'y': 24, w: 8, h: 8 }
    datasource: *datasource
    targets:
      - refId: A
        legendFormat: '{{outcome}}'
        expr: sum by (outcome) (rate(headroom_admissions_total[$__rate_interval]))
