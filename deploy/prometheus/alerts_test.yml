# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - { series: 'followspot_camera_up{camera="door"}', values: 1 1 0 0 0 }
      - { series: 'followspot_battery_volts{instance="ros"}', values: 0 0 0 0 0 }
      - { series: 'followspot_battery_volts{instance="flat"}', values: 12 11 10.5 10.4 10.3 }
    alert_rule_test:
      - { eval_time: 1m, alertname: CameraDown, exp_alerts: [] }
      - eval_time: 4m
        alertname: CameraDown
        exp_alerts:
          - exp_labels: { camera: door }
            exp_annotations: { summary: Camera door gives no frames }
      - eval_time: 4m
        alertname: BatteryLow
        exp_alerts:
          - exp_labels: { instance: flat }
            exp_annotations: { summary: "The robot's battery is low" }
