apiVersion: v2
name: shop
description: A chart whose upgrades keep what CoTuner has tuned.
version: 0.1.0
