"""`decisis monitor`."""


def monitor() -> None:
    """Export windowed rates, and roll back a canary that passes its threshold. Runs until SIGTERM or Ctrl-C."""
    from decisis.workers.monitor.service import Monitor
    from infra.settings import MonitorSettings, Settings, required
    from infra.telemetry import logs

    settings = Settings.load()
    required(settings.kafka, "DECISIS_KAFKA")
    logs.configure(settings.log_level)
    Monitor(settings, MonitorSettings.load()).run()
