groups:
  - name: followspot
    rules:
      - alert: ServiceDown
        expr: up{job="followspot"} == 0
        for: 30s
        annotations: { summary: "{{ $labels.instance }} is not answering" }
      - alert: ServiceNotReady
        expr: followspot_ready == 0
        for: 3m
        annotations: { summary: "{{ $labels.instance }} cannot do its work; /readyz says why" }
      - alert: CameraDown
        expr: followspot_camera_up == 0
        for: 1m
        annotations: { summary: "Camera {{ $labels.camera }} gives no frames" }
      - alert: FramesLate
        expr: histogram_quantile(0.95, rate(followspot_frame_age_seconds_bucket[2m])) > 0.3
        for: 2m
        annotations: { summary: "Frames at {{ $labels.instance }} are nearly too old to drive by" }
      - alert: RobotFault
        expr: followspot_fault == 1
        annotations: { summary: "The robot has stopped on a fault; /v1/state says why" }
      - alert: BatteryLow
        expr: 0 < followspot_battery_volts < 10.6
        for: 1m
        annotations: { summary: "The robot's battery is low" }
      - alert: OutputLosingResults
        expr: increase(followspot_output_drops_total[5m]) > 0
        annotations: { summary: "The {{ $labels.output }} output is losing results" }
