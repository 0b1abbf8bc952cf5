runtime: nodejs
description: Seedbed's rules for hosted control planes
