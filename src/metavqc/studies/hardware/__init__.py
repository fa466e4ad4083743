"""The hardware study: trained models on emulated and live devices."""
