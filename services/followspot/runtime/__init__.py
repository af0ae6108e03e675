"""What every service needs: settings, metrics, health, ports and shutdown."""
