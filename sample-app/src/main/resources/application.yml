server:
  address: 127.0.0.1

spring:
  application:
    name: fastbus-sample
  datasource:
    hikari:
      connection-timeout: 1000 # So that an instance that is cut off says so quickly.
  sql:
    init:
      mode: always
  main:
    banner-mode: "off"
  mvc:
    problemdetails:
      enabled: true
  servlet:
    multipart:
      enabled: false # A body is broadcast as it came, whatever its type.

fastbus:
  mode: retry
  channels:
    - pattern: "shop.*"
      mode: ${sample.shop-mode:sync} # On JetStream, store-and-forward.
  cache:
    enabled: true
  durable:
    on-failure: dead-letter
    max-attempts: 3

sample:
  instance: A
  second-instance: true

management:
  endpoints:
    web:
      exposure:
        include: health, prometheus, fastbus
  endpoint:
    health:
      show-details: always
  health:
    db:
      enabled: false # fastbus's own indicator tells of an outage, without waiting.
