from brake.proxy.ingress.inbound import DRY_RUN as DRY_RUN
